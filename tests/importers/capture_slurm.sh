#!/usr/bin/env bash
# Runs jobs on a real Slurm, and writes what scontrol and sacct say of them into captured/slurm. It takes three minutes.
# As root, with Debian's slurmctld, slurmd, slurmdbd, slurm-client and mariadb-server.
set -euo pipefail
if [[ $$ != 1 ]]; then
    cd "$(dirname "$0")/captured/slurm"
    # The servers get a network of their own, with loopback alone, and end with this script.
    exec unshare --net --mount --pid --fork --kill-child --mount-proc --uts bash "../../$(basename "$0")"
fi
ip link set lo up
ip address add 127.0.0.2/8 dev lo # Slurm resolves no name on a machine whose only address is 127.0.0.1
hostname localhost
mount -t tmpfs none /tmp
mount -t tmpfs none /dev
mknod -m 666 /dev/null c 1 3
mknod -m 666 /dev/urandom c 1 9
for card in 0 1 2 3; do mknod /dev/nvidia$card c 1 3; done
cp slurm.conf gres.conf /tmp
export SLURM_CONF=/tmp/slurm.conf TZ=UTC

until_it() { # Tries a command until it succeeds, or else shows why it does not.
    for _ in {1..300}; do "$@" &>/tmp/try.log && return || sleep 0.5; done
    tail /tmp/*.log >&2
    exit 1
}
is() { [[ $(squeue -h -t all -j "$1" -o %T | sort -u) == "$2" ]]; }
job() { sbatch --parsable -D /tmp -o /dev/null "$@"; }

mariadb-install-db --no-defaults --user=root --datadir=/tmp/db &>/tmp/db.log
mariadbd --no-defaults --user=root --datadir=/tmp/db --socket=/tmp/db.sock --bind-address=127.0.0.1 &>/tmp/db.log &
until_it mariadb -S /tmp/db.sock -e "create user slurm@localhost; grant all on *.* to slurm@localhost"
printf '%s\n' AuthType=auth/none DbdHost=localhost SlurmUser=root PidFile=/tmp/slurmdbd.pid \
    StorageType=accounting_storage/mysql StorageHost=127.0.0.1 StorageUser=slurm >/tmp/slurmdbd.conf
chmod 600 /tmp/slurmdbd.conf
slurmdbd -D &>/tmp/slurmdbd.log &
until_it sacctmgr -i add cluster lab
sacctmgr -i add account vision,speech
sacctmgr -i add user root,nobody account=vision,speech
slurmctld -D &>/tmp/slurmctld.log &
for node in g01 g02 t1 c8 c9 c10; do slurmd -D -N $node &>/tmp/$node.log & done

spot=$(until_it sinfo && job -A speech --uid nobody -p spot -w g01 --gres=gpu:4 --wrap 'sleep 15')
until_it is "$spot" RUNNING
sleep 3
gang=$(job -A vision -N2 --gres=gpu:a100:4 -c4 --mem=16G -t 10 --wrap 'srun sleep 2; srun -N1 sleep 2') # evicts it
job -A vision --array=0-3%2 --gres=gpu:1 -t 1:30:00 --wrap 'sleep 2'
job -A vision --dependency="afterok:$gang" --gpus=2 -C ib -J 'a|b' --wrap 'sleep 2; exit 3'
job -A speech -p small --gres=shard:2,scratch:100 -L matlab --wrap 'sleep 4'
job -A speech -p small -N2 -n5 --mem-per-cpu=1500 -x t1 --wrap 'sleep 3'
job -A speech -p small -c2 : -p train --gres=gpu:1 --wrap 'sleep 2'
late=$(job -A speech -p small,spot --gres=gpu:t4:1 -t 1 --wrap 'sleep 600')
held=$(job -A vision --hold --wrap true)
until_it is "$late" TIMEOUT
scancel "$held"
until_it is "$spot" COMPLETED
running=$(job -A vision -N2 --gres=gpu:3 --wrap 'sleep 600')
until_it is "$running" RUNNING
gave_up=$(job -A vision --gres=gpu:4 --wrap true)
job -A speech --array=4-8:2%2 --gres=gpu:2 --wrap true
sleep 8
scancel "$gave_up"
scontrol update NodeName=c10 State=DRAIN Reason='fan 2: State=bad, Gres=none'
sleep 8

columns=JobID,User,Account,Partition,Submit,Eligible,Start,End,Timelimit,State,ReqTRES,AllocTRES,NodeList
scontrol show nodes >nodes.txt
scontrol --oneliner --details show nodes >nodes-oneliner.txt
sacct -a -D -P -S 2020-01-01 -o $columns >sacct.txt
sacct -a -X -P -S 2020-01-01 -o $columns >sacct-last-runs.txt
sacct -a -X -D -P -S 2020-01-01 -o JobID,JobName,Account,ElapsedRaw,CPUTimeRaw,Constraints >sacct-totals.txt
