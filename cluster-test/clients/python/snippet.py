"""Runs the Python block of docs/recipes.md. ../doc.go describes the command line."""

import sys
import uuid

import redis


# redis-py
def reward(r, user, request):
    limited, *_ = r.execute_command("CL.THROTTLE", f"rate:{user}", 4, 10, 3600)
    if limited:
        raise RuntimeError("too many requests")
    lock, owner = f"lock:{user}", str(uuid.uuid4())
    token = r.execute_command("LEASE", "ACQUIRE", lock, owner, 30000, "BLOCK", 500)
    if token is None:
        raise RuntimeError("locked")
    try:
        return r.execute_command("ONCE", f"request:{request}", 600000, "FENCED", lock, token, "INCRBY", f"points:{user}", 5)
    finally:
        r.execute_command("LEASE", "RELEASE", lock, owner)


if __name__ == "__main__":
    client = redis.from_url(f"redis://{sys.argv[1]}")
    for request_id in sys.argv[2:]:
        try:
            print(reward(client, "ada", request_id))
        except RuntimeError as error:
            print(error)
