"""Prints MediaPipe's landmarks and blendshapes of every eighth frame. Runs in MediaPipe's own environment.

Usage: blendshapes_peer.py TASK_FILE VIDEO
"""

import json
import sys

import cv2
import mediapipe

vision, capture, faces = mediapipe.tasks.vision, cv2.VideoCapture(sys.argv[2]), []
options = vision.FaceLandmarkerOptions(mediapipe.tasks.BaseOptions(sys.argv[1]), output_face_blendshapes=True)
with vision.FaceLandmarker.create_from_options(options) as peer:
    while (bgr := capture.read()[1]) is not None:
        if capture.get(cv2.CAP_PROP_POS_FRAMES) % 8 == 1:
            found = peer.detect(mediapipe.Image(mediapipe.ImageFormat.SRGB, cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)))
            for landmarks, scores in zip(found.face_landmarks, found.face_blendshapes, strict=True):
                points = [(p.x * bgr.shape[1], p.y * bgr.shape[0], 0) for p in landmarks]
                faces.append((points, {score.category_name: score.score for score in scores}))
print(json.dumps(faces))
