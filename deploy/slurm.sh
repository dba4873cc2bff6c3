#!/usr/bin/env bash
# Run a study on SLURM, and log out. Give this on a login node, in a folder that the nodes share,
# with ensdist[slurm] installed in the active environment. What you add replaces these choices:
#
#   deploy/slurm.sh paper --queue short --account my-project
#
# Eight jobs of 16 workers each are kept in the queue until the study is done.
exec ensdist run --cluster slurm --detach \
  --jobs 8 --cores 16 --memory 32GiB --walltime 01:00:00 \
  "$@"
