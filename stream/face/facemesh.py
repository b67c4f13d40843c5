"""Answers pictures on stdin with the landmarks of MediaPipe's FaceMesh on stdout, all as pickles of built-in types.

A script for the Python that has MediaPipe, which is older than smilestream's. Its argument is the number of faces.
"""

import pickle
import sys

import mediapipe  # pyright: ignore[reportMissingImports]
import numpy as np


def answer(value: object) -> None:
    pickle.dump(value, sys.stdout.buffer)
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    answer(mediapipe.__version__)
    mesh = mediapipe.solutions.face_mesh.FaceMesh(max_num_faces=int(sys.argv[1]), refine_landmarks=True)
    while True:
        shape, pixels = pickle.load(sys.stdin.buffer)
        found = mesh.process(np.frombuffer(pixels, np.uint8).reshape(shape)).multi_face_landmarks
        answer([[(p.x, p.y, p.z) for p in face.landmark] for face in found or []])
