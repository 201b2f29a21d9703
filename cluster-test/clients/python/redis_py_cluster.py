"""Exercises redis-py's cluster client, with default options. ../doc.go describes the command line."""

import sys

from redis import RedisCluster

from redis_py import HIT, PATIENCE, address, check, equal, write

ONE_FOR_EACH_SHARD = "a", "b", "c"


def a_pipeline_and_a_scan_over_all_shards(r: RedisCluster) -> None:
    pipeline = r.pipeline()
    for i in range(100):
        pipeline.set(str(i), i)
    equal(pipeline.execute(), [True] * 100)
    equal(r.dbsize(target_nodes=RedisCluster.PRIMARIES), 100)
    equal(sorted(map(int, r.scan_iter())), list(range(100)))
    equal(r.mget_nonatomic("1", "2", "3"), [b"1", b"2", b"3"])
    equal(r.cluster_countkeysinslot(r.keyslot("7")), 1)


def a_script_and_a_transaction_under_a_hash_tag(r: RedisCluster) -> None:
    hit = r.register_script(HIT)
    for tag in ONE_FOR_EACH_SHARD:
        rate, cart = f"{{{tag}}}rate", f"{{{tag}}}cart"
        equal(hit([rate], [2, 60]), 1)
        with r.pipeline(transaction=True) as transaction:
            transaction.watch(cart)
            transaction.multi()
            equal(transaction.incr(rate).incr(cart).execute(), [2, 1])


def messages_from_every_shard(r: RedisCluster) -> None:
    for channel in ONE_FOR_EACH_SHARD:
        plain, sharded = r.pubsub(), r.pubsub()
        plain.subscribe(channel)
        sharded.ssubscribe(channel)
        owner = r.get_node_from_key(channel)
        equal(plain.get_message(timeout=PATIENCE)["type"], "subscribe")
        equal(sharded.get_sharded_message(timeout=PATIENCE, target_node=owner)["type"], "ssubscribe")
        for node in r.get_primaries():
            r.publish(channel, "plain", target_nodes=node)
            equal(plain.get_message(timeout=PATIENCE)["data"], b"plain")
        equal(r.spublish(channel, "sharded"), 1)
        equal(sharded.get_sharded_message(timeout=PATIENCE, target_node=owner)["data"], b"sharded")
        equal(r.pubsub_numsub(channel, target_nodes=RedisCluster.ALL_NODES), [(channel.encode(), 1)])


def lease_and_once_find_their_shards(r: RedisCluster) -> None:
    for tag in ONE_FOR_EACH_SHARD:
        equal(type(r.execute_command("LEASE", "ACQUIRE", f"{{{tag}}}lease", "me", 600000)), int)
        for _ in range(2):
            equal(r.execute_command("ONCE", f"{{{tag}}}request", 600000, "INCR", f"{{{tag}}}paid"), 1)


CHECKS = a_pipeline_and_a_scan_over_all_shards, a_script_and_a_transaction_under_a_hash_tag, messages_from_every_shard

if __name__ == "__main__":
    match sys.argv[1:]:
        case ["cluster", server]:
            check(RedisCluster(*address(server)), CHECKS)
        case ["cluster-leases", server]:
            check(RedisCluster(*address(server)), [lease_and_once_find_their_shards])
        case ["cluster-writes", server, prefix]:
            write(RedisCluster(*address(server)), prefix)
        case _:
            sys.exit("usage: cluster HOST:PORT | cluster-leases HOST:PORT | cluster-writes HOST:PORT PREFIX")
