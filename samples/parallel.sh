#!/usr/bin/env bash
# Shares one gpufilter command out with GNU parallel. Every host must see the folders at the same paths.
#   SHARDS=8 HOSTS=node1,node2 samples/parallel.sh --gray /data/in /data/out
# The host ":" is this machine. Run it again to resume.
shards=${SHARDS:-4}
exec parallel --quote --jobs 1 --sshlogin "${HOSTS:-:}" \
    gpufilter --skip-existing --shard "{}/$shards" "$@" :::: <(seq "$shards")
