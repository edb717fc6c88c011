"""Refusals: their message is one line, written for the user, that names the cause."""


class Refusal(Exception):
    status = 400


class BadInput(Refusal):
    pass


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    status = 404


class Conflict(Refusal):
    status = 409


class TooLarge(Refusal):
    status = 413


class UnreadableSlide(Refusal):
    status = 422


class Unavailable(Refusal):
    status = 503


class DiskFull(Refusal):
    status = 507
