// Data that gives every panel something to show.

/** With these flags every command is slow, and uses are counted. */
export const BUSY = ["--slowlog-threshold=1us", "--maxmemory-policy=allkeys-lfu"];

export const TYPES = ["string", "hash", "list", "set", "zset", "stream", "lease"];

/** The commands for a key of each type, named WORD:TYPE, and a policy. Every name and value in them has the word. */
export function everyType(word) {
  return [
    `SET ${word}:string ${word}-value`,
    `HSET ${word}:hash ${word}-field ${word}-value`,
    `HEXPIRE ${word}:hash 1800 FIELDS 1 ${word}-field`,
    `RPUSH ${word}:list ${word}-value`,
    `EXPIRE ${word}:list 7200`,
    `SADD ${word}:set ${word}-value`,
    `ZADD ${word}:zset 1.5 ${word}-value`,
    `XADD ${word}:stream * ${word}-field ${word}-value`,
    `XGROUP CREATE ${word}:stream ${word}-group 0`,
    `LEASE ACQUIRE ${word}:lease ${word}-value 3600000`,
    `EXPIRY POLICY SET ${word}:cart: IDLE 1800000 LIFETIME 86400000 FEED ${word}:stream WITHVALUES`,
  ];
}
