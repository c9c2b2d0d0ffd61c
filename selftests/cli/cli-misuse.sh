#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# Each misuse of the libraries is an error that names it.
# shellcheck source=selftests/cli/lib.sh
. "$DETPMU_LIBEXEC/cli/lib.sh"

of_libdetpmu() {
	run 0 misuse library loop 100
}

of_files() {
	run 0 misuse files loop 100
}

of_configurations() {
	run 0 misuse configs loop 100
}

by_policies() {
	run 0 misuse policies race 2 100
}

run_tests of_libdetpmu of_files of_configurations by_policies
