# Three nodes on 127.0.0.1:7001, 7002 and 7003, with their consoles on 7091, 7092 and 7093.
# See "Run in Docker" in docs/operations.md.
name: tenure

x-node: &node
  build:
    context: .
    target: ${TENURE_IMAGE_TARGET:-source}
  # A node exits when its disk fails or fills. Docker retries with a growing delay
  # and no limit, so the node returns once the disk is put right.
  restart: unless-stopped
  # A leader may take one request timeout to hand over, and another to answer.
  stop_grace_period: 15s
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Docker would pass the name of a stopped peer to the host's resolver, which may
  # be slow, or answer with a stranger. A node needs no names but its peers'.
  dns: 127.0.0.1
  # Such a query may go unanswered, and the default wait of 5 s would delay the peer's return.
  dns_opt: ["timeout:1"]

x-environment: &environment
  TENURE_PEERS: n1=n1-peer:7379,n2=n2-peer:7379,n3=n3-peer:7379
  TENURE_CONSOLE_LISTEN: 0.0.0.0:6390
  # These defaults are public. Set your own before you publish the ports beyond this machine.
  TENURE_REQUIREPASS: ${TENURE_PASSWORD:-tenure}
  TENURE_CLUSTER_SECRET: ${TENURE_CLUSTER_SECRET:-a-secret-only-for-trying-tenure}
  # Set this to true once the cluster holds data that matters. Empty volumes then start no new cluster.
  TENURE_JOIN_ONLY: ${TENURE_JOIN_ONLY:-false}
  TENURE_ENABLE_DEBUG_COMMAND: ${TENURE_ENABLE_DEBUG_COMMAND:-false}

services:
  n1:
    <<: *node
    environment:
      <<: *environment
      TENURE_ID: n1
      TENURE_ADVERTISE: ${TENURE_ADVERTISE_HOST:-127.0.0.1}:${TENURE_N1_PORT:-7001}
    ports:
      - ${TENURE_PUBLISH_IP:-127.0.0.1}:${TENURE_N1_PORT:-7001}:6379
      - ${TENURE_PUBLISH_IP:-127.0.0.1}:${TENURE_N1_CONSOLE_PORT:-7091}:6390
    volumes: ["n1:/data"]
    networks: { clients: {}, peers: { aliases: [n1-peer] } }
  n2:
    <<: *node
    environment:
      <<: *environment
      TENURE_ID: n2
      TENURE_ADVERTISE: ${TENURE_ADVERTISE_HOST:-127.0.0.1}:${TENURE_N2_PORT:-7002}
    ports:
      - ${TENURE_PUBLISH_IP:-127.0.0.1}:${TENURE_N2_PORT:-7002}:6379
      - ${TENURE_PUBLISH_IP:-127.0.0.1}:${TENURE_N2_CONSOLE_PORT:-7092}:6390
    volumes: ["n2:/data"]
    networks: { clients: {}, peers: { aliases: [n2-peer] } }
  n3:
    <<: *node
    environment:
      <<: *environment
      TENURE_ID: n3
      TENURE_ADVERTISE: ${TENURE_ADVERTISE_HOST:-127.0.0.1}:${TENURE_N3_PORT:-7003}
    ports:
      - ${TENURE_PUBLISH_IP:-127.0.0.1}:${TENURE_N3_PORT:-7003}:6379
      - ${TENURE_PUBLISH_IP:-127.0.0.1}:${TENURE_N3_CONSOLE_PORT:-7093}:6390
    volumes: ["n3:/data"]
    networks: { clients: {}, peers: { aliases: [n3-peer] } }

# The peer names exist only on their own network, so a node that is taken off it
# loses its peers and keeps its clients.
networks:
  clients:
  peers:
    internal: true

volumes:
  n1:
  n2:
  n3:
