"""Exercises redis-py, with default options. ../doc.go describes the command line."""

import itertools
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable

import redis
from redis.exceptions import LockNotOwnedError, RedisClusterException

PATIENCE = 30
INTERVAL = 0.005

HIT = """
    local count = redis.call('INCR', KEYS[1])
    redis.call('EXPIRE', KEYS[1], ARGV[2], 'NX')
    return count <= tonumber(ARGV[1]) and 1 or 0"""


def equal(got: object, want: object) -> None:
    if got != want:
        raise AssertionError(f"got {got!r}, want {want!r}")


def near(got: int, want: int) -> None:
    """Requires a TTL that was set to `want` during this run."""
    if not want - PATIENCE <= got <= want:
        raise AssertionError(f"the TTL is {got}, want nearly {want}")


def eventually(holds: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not holds():
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {PATIENCE} s")
        time.sleep(INTERVAL)


def sliding_session(r: redis.Redis) -> None:
    r.set("session", "ada", ex=60)
    equal(r.getex("session", ex=1800), b"ada")
    near(r.ttl("session"), 1800)
    pipe = r.pipeline(transaction=False)
    pipe.expire("session", 60, gt=True).expire("session", 3600, gt=True).set("session", "grace", keepttl=True)
    equal(pipe.execute(), [False, True, True])
    near(r.ttl("session"), 3600)


def rate_limit_script(r: redis.Redis) -> None:
    hit = r.register_script(HIT)
    equal([hit(keys=["rate"], args=[2, 60]) for _ in range(3)], [1, 1, 0])
    near(r.ttl("rate"), 60)


def one_time_code(r: redis.Redis) -> None:
    r.hsetex("user", "code", "493817", ex=300)
    equal(r.hgetdel("user", "code"), [b"493817"])
    equal(r.hgetdel("user", "code"), [None])


def field_deadlines(r: redis.Redis) -> None:
    r.hset("profile", mapping={"name": "ada", "token": "t"})
    equal(r.hexpire("profile", 300, "token", "missing"), [1, -2])
    name, token = r.httl("profile", "name", "token")
    equal(name, -1)
    near(token, 300)
    r.hpexpire("profile", 20, "token")
    eventually(lambda: not r.hexists("profile", "token"))
    equal(r.hgetall("profile"), {b"name": b"ada"})


def lock(r: redis.Redis) -> None:
    late = r.lock("lock", timeout=0.02)
    equal(late.acquire(blocking=False), True)
    with r.lock("lock", timeout=60, blocking_timeout=PATIENCE) as holder:
        equal(r.lock("lock").acquire(blocking=False), False)
        holder.extend(240)
        near(r.ttl("lock"), 300)
        holder.reacquire()
        near(r.ttl("lock"), 60)
        try:
            late.release()
        except LockNotOwnedError:
            equal(holder.owned(), True)
        else:
            raise AssertionError("a holder whose lease had ended released the lock")
    equal(r.exists("lock"), 0)


def watch_and_multi(r: redis.Redis) -> None:
    seen: list[int] = []

    def update(pipe: redis.client.Pipeline) -> None:
        seen.append(pipe.ttl("cart"))
        if len(seen) == 1:
            r.expire("cart", 600)
        pipe.multi()
        pipe.set("cart", "new", ex=seen[-1])

    r.set("cart", "old", ex=60)
    equal(r.transaction(update, "cart"), [True])
    equal(len(seen), 2)
    equal(r.get("cart"), b"new")
    near(r.ttl("cart"), 600)


def expiry_event(r: redis.Redis) -> None:
    r.config_set("notify-keyspace-events", "Ex")
    with r.pubsub() as events:
        events.subscribe("__keyevent@0__:expired")
        equal(events.get_message(timeout=PATIENCE)["type"], "subscribe")
        r.set("brief", "v", px=20)
        equal(events.get_message(timeout=PATIENCE)["data"], b"brief")
    equal(r.exists("brief"), 0)


def a_wait_for_a_lease_times_out(r: redis.Redis) -> None:
    r.execute_command("LEASE", "ACQUIRE", "held", "a", 600000)
    equal(r.execute_command("LEASE", "ACQUIRE", "held", "b", 600000, "BLOCK", 20), None)


def once_governs_a_transaction(r: redis.Redis) -> None:
    for _ in range(2):
        equal(r.pipeline().execute_command("ONCE", "request", 600000).incr("paid").execute(), [b"OK", 1])


def fenced_governs_a_transaction(r: redis.Redis) -> None:
    token = r.execute_command("LEASE", "ACQUIRE", "lock", "a", 600000)

    def send() -> list[object]:
        return r.pipeline().execute_command("FENCED", "lock", token).incr("fenced").execute()

    equal(send(), [b"OK", 1])
    equal(r.execute_command("LEASE", "RELEASE", "lock", "a"), 1)
    try:
        send()
    except redis.ResponseError as error:
        equal(str(error).split()[0], "STALE")
    else:
        raise AssertionError("a stale token was accepted")
    equal(r.get("fenced"), b"1")


CHECKS = sliding_session, rate_limit_script, one_time_code, field_deadlines, lock, watch_and_multi, expiry_event
LEASES = a_wait_for_a_lease_times_out, once_governs_a_transaction, fenced_governs_a_transaction


def check(r: redis.Redis, checks: Iterable[Callable[[redis.Redis], None]]) -> None:
    for run in checks:
        run(r)
        print("ok", run.__name__.replace("_", " "), flush=True)


def write(r: redis.Redis | redis.RedisCluster, prefix: str) -> None:
    def exit_with_input() -> None:
        sys.stdin.read()
        os._exit(0)

    threading.Thread(target=exit_with_input, daemon=True).start()
    for n in itertools.count(1):
        try:
            r.set(f"{prefix}:{n}", n, ex=600)
            line = f"ack {n}"
        except (redis.RedisError, RedisClusterException) as error:
            line = f"err {n} {type(error).__name__}: {' '.join(str(error).split())}"
        print(line, flush=True)
        time.sleep(INTERVAL)


def address(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    return host, int(port)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["check", server]:
            check(redis.Redis(*address(server)), CHECKS)
        case ["leases", server]:
            check(redis.Redis(*address(server)), LEASES)
        case ["failover", master, sentinels, name]:
            sentinel = redis.Sentinel([address(text) for text in sentinels.split(",")])
            write(sentinel.master_for(master, client_name=name), "failover")
        case _:
            sys.exit("usage: check HOST:PORT | leases HOST:PORT | failover MASTER-NAME HOST:PORT,... CLIENT-NAME")
