#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
#
# A job array on Debian's Slurm, with its controller and two nodes on the guest's loopback.

# shellcheck source=selftests/explore/lib.sh
. "$DETPMU_LIBEXEC/explore/lib.sh"

nodes_are_idle() {
	# shellcheck disable=SC2086 # a list
	kill -0 $daemons || fail "a daemon has ended"
	[ "$(sinfo -h -o '%D %t')" = "2 idle" ]
}

start_slurm() {
	local state
	state=$(mktemp -d)
	hostname localhost
	echo "127.0.0.1 localhost" >/etc/hosts
	# The resolver takes 127.0.0.1 alone for no network.
	ip address add 127.0.0.2/8 dev lo
	# Debian's installation scripts would.
	for name in slurmctld slurmd slurmstepd; do
		ln -sf $name-wlm /usr/sbin/$name
	done
	export SLURM_CONF="$state/slurm.conf"
	cat >"$SLURM_CONF" <<END
ClusterName=lab
SlurmctldHost=localhost
SlurmUser=root
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/pgid
MailProg=/bin/true
MessageTimeout=100
StateSaveLocation=$state
SlurmctldPidFile=$state/pid
SlurmdPidFile=$state/%n.pid
SlurmdSpoolDir=$state/%n
NodeName=one NodeHostname=localhost Port=17001
NodeName=another NodeHostname=localhost Port=17002
PartitionName=all Nodes=ALL Default=YES
END
	# The other plugin needs systemd.
	echo CgroupPlugin=cgroup/v1 >"$state/cgroup.conf"
	slurmctld -D &
	daemons=$!
	for node in one another; do
		mkdir "$state/$node"
		slurmd -D -N $node &
		daemons="$daemons $!"
	done
	trap 'kill $daemons; wait' EXIT
	await nodes_are_idle
}

job_array() {
	start_slurm
	shards_give_one_verdict explore-with-slurm
	has "$(scontrol show jobs)" " NodeList=one" " NodeList=another"
}

run_tests job_array
