"""What one server gives its visitors. docs/limits.md lists these for users."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    sessions: int = 8
    session_s: int = 30 * 60
    idle_s: int = 90  # without a word from its page, a session ends and a job is dropped
    ended_sessions: int = 32  # whose tables wait for their pages
    frame_side: int = 1280
    frames_per_request: int = 32
    frames_per_second: int = 60  # on average over a session
    request_bytes: int = 8_000_000
    faces: int = 4  # in a webcam
    upload_bytes: int = 500_000_000
    upload_s: int = 15 * 60
    stall_s: float = 30  # in the middle of a request
    arriving_uploads: int = 32
    waiting_uploads: int = 8
    stored_bytes: int = 5_000_000_000
    keep_s: int = 60 * 60


NO_STORE = {"Cache-Control": "no-store"}
BUSY = "Sorry, smilestream is busy with other visitors. Please try again in a minute."


class Refusal(Exception):
    """A request that is turned down, with words for the visitor."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
