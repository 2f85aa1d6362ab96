#!/usr/bin/env bash
# Usage: local/slurm.sh COMMAND...
# Run COMMAND beside a private one-node Slurm on loopback, which is stopped afterwards. For tests only:
# it has no authentication, so any user of this machine could run jobs as you while it lasts.
set -euo pipefail
PATH=$PATH:/usr/sbin
folder=$(mktemp -d)
export SLURM_CONF=$folder/slurm.conf CHIME5_TEST_SLURM=1
read -r controller_port node_port < <(python3 -c 'import socket
print(*(s.getsockname()[1] for s in [socket.create_server(("127.0.0.1", 0)) for _ in "ab"]))')

cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=$controller_port
SlurmdPort=$node_port
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
SlurmdParameters=config_overrides
StateSaveLocation=$folder
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4 RealMemory=8000
PartitionName=main Nodes=localhost Default=YES State=UP
CONF

daemons=()
trap 'timeout 5 scancel --me || true; kill "${daemons[@]}" || true; wait; rm -rf "$folder"' EXIT
slurmctld -D >"$folder/slurmctld.log" 2>&1 &
daemons+=($!)
slurmd -D -N localhost >"$folder/slurmd.log" 2>&1 &
daemons+=($!)

until [[ $(sinfo --noheader --format=%t 2>/dev/null) == idle ]]; do
  if ((SECONDS > 60)); then
    tail -n 20 "$folder"/*.log >&2
    echo "$0: Slurm did not start" >&2
    exit 1
  fi
  sleep 0.5
done
"$@"
