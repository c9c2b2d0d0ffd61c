# SPDX-License-Identifier: GPL-2.0
"""Which tests run on which machine. Each Boot is one guest."""
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import Path

# The command that runs test programs in a guest, less their names.
IN_GUEST = ("sh", "-c", 'exec "$DETPMU_LIBEXEC/in-guest" "$@"', "sh")


@dataclass(frozen=True)
class Boot:
    machine: str
    programs: tuple[str, ...]  # "GLOB [ARGUMENT]", on the names in the guest's tests directory
    only: tuple[str, ...]  # globs on FIXTURE.VARIANT.TEST
    quirks: tuple[str, ...] = ()
    without: tuple[str, ...] = ()  # quirks that the machine has by default
    soaks: bool = False  # whether a soak runs it at full size
    cpus: int = 1  # a second one costs time, above all on a busy host
    under_perf_stat: bool = False  # with Debian's perf counting beside it
    packages: tuple[str, ...] = ()  # Debian's, which the guest unpacks as it boots
    kernel: str = ""  # if not the lab's default
    label: str = ""  # for a boot with one purpose, which nothing above tells from another

    @property
    def name(self) -> str:
        return "+".join([self.machine, *self.quirks, *(f"no-{quirk}" for quirk in self.without),
                         *["perf-stat"] * self.under_perf_stat,
                         *["debian"] * bool(self.packages and not self.label),
                         *[self.label] * bool(self.label),
                         *["explore"] * ("explore-*" in self.programs),
                         *[self.kernel] * bool(self.kernel)])


EXACTNESS = ("counts", "stops", "traces", "sequences", "invisible", "control", "self", "lifecycle",
             "hotplug")
KSELFTESTS = ("backends", *EXACTNESS, "errors", "vocabulary", "groups", "selfread", "sampling",
              "branches", "steps", "calls", "blocking", "undoing", "faults", "access", "hints",
              "suspend", "leftovers", "tracepoints", "silicon", "shortcuts", "debugger", "plans")
# Those that have tests for the step back end.
STEPPING = tuple(name for name in KSELFTESTS if name not in ("hints", "leftovers", "tracepoints"))
# The CLI's tests whose outcome depends on the architecture.
SOME_CLI = ("cli-check.sh", "cli-stat.sh", "cli-stop.sh")
SCHEDULER_CLI = ("cli-inputs.sh", "cli-pinned.sh", "cli-replay.sh", "cli-serve.sh",
                 "sched-calls.sh", "sched-guarded.sh")
# For a machine whose kernel and module another has put through everything.
SAME_ARCHITECTURE = ("backends", "counts", "stops", "traces", "sequences", "invisible", "self",
                     "vocabulary", "groups")
# What a PMU's own driver has a part in.
DRIVER = ("backends", "counts", "stops", "traces", "self", "vocabulary", "groups", "selfread",
          "sampling", "branches", "silicon")

SCHEDULER = ("sched-race.sh", "sched-posix.sh")
ON_TWO_CPUS = ("cli-pinned.sh", "sched-guarded.sh", *SCHEDULER)
# A second CPU only slows these.
ON_ONE_CPU = (*sorted({script.name for script in Path(__file__).parents[1].glob("cli/cli-*.sh")}
                      - {*ON_TWO_CPUS}),
              "sched-backends.sh", "sched-job.sh", "sched-calls.sh", "sched-retry.sh")
ON_DISKS = ("cli-files.sh", "cli-world.sh", "changing-programs.sh")
ON_BRANCHES = ("sched-race.sh branches", "sched-posix.sh branches")
ON_DIRECT = ("sched-race.sh direct", "sched-posix.sh direct")
ON_SHARED = ("sched-race.sh shared", "sched-posix.sh shared")
DEBIAN_PACKAGES = ("coreutils", "dash", "gdb", "git", "libasan8", "libtsan2", "libubsan1", "make",
                   "pigz", "python3-minimal", "xz-utils", "zstd")
RUNTIME_PACKAGES = ("default-jre-headless", "fzf", "nodejs", "python3", "redis-server")
CHANGING_PACKAGES = ("coreutils", "gcc", "gdb", "git", "make", "sqlite3", "tar")
INTERACTIVE_PACKAGES = ("bash", "curl", "redis-server")
SLURM_PACKAGES = ("slurm-client", "slurmctld", "slurmd")
EXPLORE_PACKAGES = ("libasan8", "libstdc++6", "libubsan1", "parallel", "python3-minimal")

DIRECT = ("*.direct.*", "*.any.*", "*.auto.*")
STEP = ("*.step.*", "*.any.*")
SOME_STEP = ("trace.step.@(syscalls|scv|restart|cas|emulated)", "sequence.step.*")
# The tests that go furthest into a back end for their time.
CORE = ("count.{}.@(loop|faults|syscalls|signals|traps|atomic)", "stop.{}.random_positions",
        "skid.{}.distances_around_the_margin", "trace.{}.@(syscalls|traps)")


def core(backend: str) -> tuple[str, ...]:
    return tuple(pattern.format(backend) for pattern in CORE)


def few_traces(backend: str, *more: str) -> tuple[str, ...]:
    """All tests of a back end, but for most of the slow ones that stop at every position."""
    return (f"!(trace).{backend}.*", "*.any.*", "*.auto.*",
            f"trace.{backend}.@({'|'.join(('syscalls', 'traps', *more))})")


# The rest of the exactness tests on the shared back end are in a soak.
SHARED = (*core("shared"), "count.shared.@(thread|fork|exec_*)", "stop.shared.*_under_load",
          "skid.shared.beyond_*", "trace.shared.compiled_c", "self_armed.shared.postponed_*",
          "caught.shared.counts_*", "step_log.shared.covers_*", "hint.shared.at_awkward_*",
          "!(count|stop|skid|trace|sequence|invisible|control|self_armed|orphan|thread_error"
          "|caught*|block|own_fault|step_log|hint|fault|hotplug|suspend*|racing|stress).shared.*",
          "fault.shared.!(foreign_*|a_second_*)", "hotplug.shared.!(*_whatever_*)")

FEW_SHARED = (*core("shared"), "@(group|meaning|silicon|sharing).shared.*")


def everything(machine: str, programs: tuple[str, ...], only: tuple[str, ...],
               cpus: int = 1) -> Boot:
    return Boot(machine, programs, only, soaks=True, cpus=cpus)


def beside_perf_stat(machine: str) -> Boot:
    return Boot(machine, EXACTNESS, ("*.shared.*",), soaks=True, cpus=2, under_perf_stat=True)


def exploring(machine: str) -> Boot:
    return Boot(machine, ("explore-*",), ("*",), soaks=True, packages=EXPLORE_PACKAGES)


def with_debian(machine: str, *programs: str) -> Boot:
    return Boot(machine, programs, ("*",), soaks=True, packages=DEBIAN_PACKAGES)


def exact(machine: str, *quirks: str, shared: bool = False, cpus: int = 1) -> Boot:
    """A machine that differs from a fully tested one only in how its PMU is driven."""
    firmware = "firmware-counter" in quirks
    return Boot(machine, ("backends", "counts", "stops", "traces", *["leftovers"] * firmware),
                ("backend.any.*", "leftover.*", *core("direct"),
                 *(core("shared") if shared else ())), quirks, cpus=cpus)


def other_power(machine: str, *more: str) -> Boot:
    """Differs from power9 in its events, and in the instructions that it has."""
    return Boot(machine, ("backends", "counts", "stops", "traces", "vocabulary", "groups"),
                ("*.any.*", "@(group|meaning).direct.*", *core("direct"), *more))


def late(machine: str) -> Boot:
    """Any stop may overshoot here, so only tests that allow for it can run."""
    return Boot(machine, ("backends", "counts", "stops", "faults"),
                ("backend.any.*", "count.direct.@(loop|syscalls)", "stop.direct.random_*",
                 "late_nmi.*"), ("late-pmi",))


def keeping_reservations(machine: str, backend: str, *more: str) -> Boot:
    """Only here do long runs of atomics stay exact, and show that an interrupt costs no retry."""
    tests = ("sequence.{}.*", "count.{}.@(atomic|cas)", "branch_clock.{}.distant_*",
             "poor_hint.{}.*", "sample.{}.inside_atomics_*", *more)
    return Boot(machine, ("counts", "sequences", "branches", "hints", "sampling",
                          *["traces"] * bool(more)),
                tuple(test.format(backend) for test in tests),
                without=("lost-reservations",), soaks=True)


def hostile(machine: str, *quirks: str) -> Boot:
    """Calibration, or a check while the thread runs, must notice."""
    only: tuple[str, ...] = ("calibration.any.names_*",)
    if "early-step" in quirks:
        only = ("calibration.any.steps_*",)
    elif quirks[0].startswith(("stolen", "counter")):
        only += ("silicon.*.@(a_counter|one_far)_*",)
    return Boot(machine, ("silicon",), only, quirks)


def atomics(machine: str, *quirks: str) -> Boot:
    return Boot(machine, ("sched-atomics.sh",), ("*",), quirks, soaks=True, label="atomics")


def refused(machine: str, *more: str) -> Boot:
    return Boot(machine, ("backends", *more), ("backend.any.*",))


def racing(machine: str, *backends: str, cpus: int = 2) -> Boot:
    return Boot(machine, ("racing", "faults"), tuple(f"*.{backend}.*" for backend in backends),
                soaks=True, cpus=cpus, label="racing")


def sleeping(machine: str) -> Boot:
    return Boot(machine, ("suspend",), ("*",), cpus=2, kernel="6.1-packed", label="suspend")


def beyond_32_bits(machine: str) -> Boot:
    return Boot(machine, ("stops",), ("skid.direct.one_leap_*",), soaks=True, label="leap")


def branches_only(machine: str, quirk: str, *more: str, soaks: bool = False) -> Boot:
    """The instruction clock fails here, and the branch clock has to stand in for it."""
    return Boot(machine, ("backends", "branches", *more),
                ("backend.any.*", "clock_choice.*", "branch_clock.direct.*"), (quirk,),
                soaks=soaks)


# The longest come first, so that the last two end together.
BOOTS = (
    Boot("intel", ON_ONE_CPU, ("*",), label="cli"),
    everything("intel", (*KSELFTESTS, "racing", "stress", "million", *ON_TWO_CPUS),
               (*few_traces("direct", "signals", "restart", "strings", "movss", "compiled_c"),
                *SHARED, "stop.step.random_positions"), cpus=2),
    Boot("power9", (*SOME_CLI, "cli-inputs.sh", "cli-replay.sh", "cli-serve.sh", "sched-calls.sh"),
         ("*",), label="cli"),
    everything("power9", (*KSELFTESTS, *ON_TWO_CPUS),
               (*few_traces("direct", "restart", "cas", "scv", "emulated"), *FEW_SHARED,
                *SOME_STEP), cpus=2),
    everything("g4", (*KSELFTESTS, *SOME_CLI, *SCHEDULER_CLI, *SCHEDULER),
               few_traces("direct", "cas", "emulated")),
    with_debian("intel", "debian-*", "explore-corpus.sh", "explore-usage.sh",
                "explore-verdicts.sh", "explore-explain.sh", "explore-like.sh", "explore-decoder",
                "explore-policy.sh", "explore-snapshot.sh", "explore-gate.sh"),
    everything("amd", (*DRIVER, "cli-check.sh", "cli-serve.sh", "sched-race.sh auto"),
               ("!(count|trace).direct.*", "*.any.*", "*.auto.*", *core("direct"),
                "count.direct.sse", *FEW_SHARED)),
    everything("nopmu", (*STEPPING, *SOME_CLI, "cli-machine.sh no_usable_pmu"),
               few_traces("step", "strings", "movss")),
    other_power("power10", "*.@(direct|step).prefixed"),
    Boot("g4-7400", ("backends", "counts", "stops", "traces"),
         ("backend.any.*", "count.step.@(loop|syscalls|atomic)", "stop.step.random_positions",
          "trace.step.@(syscalls|cas)")),
    exact("intel", "hybrid", shared=True, cpus=2),
    exact("amd-v2"),
    exact("intel-v2", "syscall-not-far", "firmware-counter"),
    hostile("intel", "counter-jump", "exits-counted"),
    hostile("amd", "zen-guest"),
    hostile("nopmu", "early-step"),
    hostile("power9", "dead-stcx"),
    late("intel"),
    atomics("power9"),
    atomics("g4"),
    atomics("amd", "late-pmi"),
    refused("intel-v1", "cli-machine.sh no_usable_pmu"),
    keeping_reservations("power9", "direct"),
    keeping_reservations("g4", "direct"),
)

# The slower of the shell tests, and those that differ little from another.
SLOW = {
    "cli-check.sh": "without_the_module",
    "cli-environment.sh": "in_explore inputs_missing inputs_follow_the_schedule value_at_the_cut "
                          "shards_show_a_hash resolved_path_is_shown",
    "cli-examples.sh": "demo_agrees demo_notices_a_difference",
    "cli-files.sh": "changes_need_no_clean_up_as_root changed_file_is_named_as_user "
                    "later_names_do_not_show_as_user replays_from_another_directory_as_root "
                    "replays_from_another_directory_as_user refusals_are_the_recordings "
                    "writes_in_the_root_directory large_and_sparse_files ids_are_the_recordings "
                    "file_from_outside stat_has_the_programs_rights edited_schedule_gets_no_guess "
                    "file_system_does_not_show",
    "cli-inputs.sh": "hostile_inputs network_interfaces watched_files refused_then_served "
                     "signals_in_every_state killed_from_outside given_sockets reader_goes_away "
                     "edited_schedule_keeps_events edited_schedule_sends_the_same",
    "cli-limits.sh": "descriptors",
    "cli-network.sh": "tcp unix more_than_the_buffers_hold client_before_server",
    "cli-outputs.sh": "old_files_outlast_a_failed_start fifo_gets_one_finding links "
                      "finding_on_a_full_disk replaced_files_are_private",
    "cli-pack.sh": "replays_as_the_other_user_as_user finding_replays_from_a_pack "
                   "what_cannot_be_packed bad_packs_are_refused stacks_are_of_the_packed_program",
    "cli-pinned.sh": "proc_is_the_same_each_time",
    "cli-replay.sh": "signals bad_usage old_schedule_outlasts_a_failed_start full_disk",
    "cli-serve.sh": "ends any_process one_thread_alone interrupted parked_replicas "
                    "large_program divergence",
    "cli-stat.sh": "too_many_events_need_passes",
    "cli-world.sh": "nothing_outlives_a_run_as_root files_behave_as_real_ones_as_root "
                    "directory_with_a_mount_as_root write_elsewhere_is_refused_or_shared_as_user "
                    "proc_hides_the_world_as_root own_files_stay_out_of_sight_as_root "
                    "network_is_as_new",
    "debian-programs.sh": "zstd_compresses xz_compresses sort_sorts make_in_parallel",
    "debian-python": "children_run_free_or_are_followed a_recording_replays_with_its_inputs "
                     "world_timeout_and_interrupt a_seed_is_the_commands_and_replays",
    "explore-policy.sh": "example_finds_a_race many_preemptions_are_shrunk "
                         "starving_a_thread_is_no_hang",
    "explore-verdicts.sh": "idle_server_as_root stuck_on_the_outside no_run_in_time",
    "sched-calls.sh": "lock_held_outside a_slow_open_keeps_its_turn tracers other_polls_do_too "
                      "what_changes_is_pinned",
    "sched-guarded.sh": "sleeps transfers changes lookups sockets ipc",
    "sched-job.sh": "sleeping reading polling a_long_stop",
    "sched-posix.sh": "polling locks_and_timeouts stdin_from_a_file stdin_beside_a_spin",
    "sched-race.sh": "spin_on_the_clock many_threads yielding_spin seeds_give_different_totals "
                     "planned_random_programs waiters_in_any_order",
}
# Those that intel has run, and in which the machine has the least part.
REPEATED = {
    "cli-inputs.sh": "server signals_to_the_program stdin_from_a_file datagrams "
                     "other_descriptors proc_is_stored file_in_sys_is_gone "
                     "killed_recording edited_schedule damaged_inputs divergence_names_the_call",
    "cli-pinned.sh": "a_sleep_takes_no_real_time files warns_of_what_varies as_user private_tmp "
                     "without_user_namespaces terminal_and_file modes_reach_the_terminal "
                     "proc_agrees_with_calls",
    "cli-replay.sh": "held_for_gdb own_policy",
    "cli-stat.sh": "more_threads_than_the_soft_limit more_threads_than_the_hard_limit "
                   "waits_for_descendants",
    "sched-calls.sh": "file_locks terminals a_poll_lets_time_pass unread_timers daemons "
                      "refusals_have_names",
    "sched-guarded.sh": "timers machine files terminal processes",
    "sched-posix.sh": "pipes_and_sockets stdin_from_a_slow_pipe changed_program_in_a_pipeline",
    "sched-race.sh": "one_seed_gives_one_total bare_spin timed_recordings many_waiters",
}


def for_the_soak(machine: str) -> str:
    """The shell tests that only a soak runs on that machine, as CLI_SKIP lists them."""
    tables = [SLOW] if machine in ("intel", "kvm") else [SLOW, REPEATED]
    return " ".join(f"{script}:{test}" for table in tables for script, tests in table.items()
                    for test in tests.split())


EVERY_PROGRAM = (*KSELFTESTS, "cli-*", *SCHEDULER, *ON_BRANCHES, "sched-backends.sh",
                 "sched-guarded.sh", "sched-job.sh", "sched-job.sh branches", "sched-retry.sh",
                 "sched-calls.sh")

# A soak adds these, each in place of any boot above that has the same name, or that with "+cli".
SOAK_BOOTS = (
    everything("intel", (*EVERY_PROGRAM, *ON_DIRECT),
               (*DIRECT, *SHARED, "stop.step.random_positions"), cpus=2),
    everything("power9", (*EVERY_PROGRAM, *ON_SHARED), (*DIRECT, *SHARED, *SOME_STEP), cpus=2),
    everything("amd", (*EVERY_PROGRAM, *ON_DIRECT), (*DIRECT, *SHARED), cpus=2),
    everything("g4", (*KSELFTESTS, *SOME_CLI, *SCHEDULER_CLI, "cli-schedule.sh", "cli-examples.sh",
                      *SCHEDULER, *ON_BRANCHES, "sched-backends.sh"), DIRECT),
    everything("nopmu", (*STEPPING, *SOME_CLI, "cli-examples.sh"), STEP, cpus=2),
    everything("power10", SAME_ARCHITECTURE, (*DIRECT, "*.step.prefixed")),
    everything("power8", SAME_ARCHITECTURE, DIRECT),
    everything("g4-7400", STEPPING, STEP),
    with_debian("intel", "debian-*", "debian-programs.sh branches", "debian-programs.sh direct"),
    with_debian("amd", "debian-programs.sh", "debian-debug.sh"),
    exploring("intel"),
    exploring("power9"),
    with_debian("power9", "debian-*"),
    *(Boot(machine, ("runtimes.sh",), ("*",), soaks=True, packages=RUNTIME_PACKAGES,
           label="runtimes") for machine in ("intel", "power9")),
    *(Boot(machine, ("changing-programs.sh",), ("*",), soaks=True, packages=CHANGING_PACKAGES,
           label="files") for machine in ("intel", "power9")),
    *(Boot(machine, ("interactive.sh",), ("*",), soaks=True, packages=INTERACTIVE_PACKAGES,
           label="interactive") for machine in ("intel", "power9")),
    *(Boot(machine, ("debian-python", "debian-python numpy"), ("*",), soaks=True,
           packages=("python3", "python3-numpy"), label="python")
      for machine in ("intel", "power9")),
    *(Boot("intel", tuple(f"{script} {disk}" for script in scripts), ("*",), soaks=True,
           packages=(*CHANGING_PACKAGES, "linux-image-amd64", mkfs), label=disk)
      for disk, mkfs, scripts in (("ext4", "e2fsprogs", ON_DISKS), ("xfs", "xfsprogs", ON_DISKS),
                                  ("btrfs", "btrfs-progs", (*ON_DISKS, "subvolumes.sh")))),
    Boot("intel", ("slurm.sh",), ("*",), soaks=True, packages=SLURM_PACKAGES, label="slurm"),
    beside_perf_stat("amd"),
    beside_perf_stat("power9"),
    beside_perf_stat("intel"),
    Boot("intel", ("stress-ng.sh",), ("*.direct.*",), soaks=True, packages=("stress-ng",),
         label="stress"),
    racing("intel", "direct", "shared", "step"),
    racing("amd", "direct", "shared"),
    racing("power9", "direct", "shared", "step"),
    racing("g4", "direct", "step", cpus=1),
    sleeping("intel"),
    sleeping("amd"),
    beyond_32_bits("intel-v2"),
    beyond_32_bits("amd-legacy"),
    Boot("amd", ("backends", "counts", "stops", "traces", "branches", *SCHEDULER), DIRECT,
         without=("x87", "speclockmap"), soaks=True, cpus=2),
    *(Boot(machine, ("million",), ("*",), soaks=True, label="million")
      for machine in ("intel", "amd", "power9", "g4")),
    exact("g4", "sc-uncounted"),
    *(hostile(machine, quirk) for machine in ("intel", "amd")
      for quirk in ("stolen-counter", "stolen-pmu", "cpuid-uncounted")),
    hostile("intel", "long-rep-lost"),
    hostile("power8", "predicated-skip"),
    hostile("g4", "dead-stcx"),
    Boot("power10", ("counts",), ("count.@(direct|shared).@(scv|syscalls)",), ("scv-uncounted",)),
    exact("power9", "sc-uncounted"),
    exact("amd-v2", shared=True),
    exact("amd-legacy", "double-irq"),
    Boot("intel", ("cli-check*",), ("*",), ("noisy",)),
    refused("intel-v6"),
    Boot("intel", ("cli-pinned.sh", "cli-version-1.sh"), ("*",), ("cpuid-faults",), cpus=2),
    keeping_reservations("power9", "@(direct|shared)", "trace.{}.pthread_mutex"),
    keeping_reservations("g4", "direct", "trace.{}.pthread_mutex"),
    late("power9"),
    branches_only("intel", "rep-lost", *SCHEDULER, soaks=True),
    branches_only("power9", "irq-counts", *SCHEDULER, soaks=True),
    branches_only("g4", "irq-counts", *SCHEDULER, soaks=True),
)


def on_kernel(machine: str, kernel: str) -> Boot:
    """The machine's main boot and its tests of the CLI, on another kernel."""
    boots = {boot.name: boot for boot in BOOTS}
    more = boots[f"{machine}+cli"].programs if f"{machine}+cli" in boots else ()
    return replace(boots[machine], programs=boots[machine].programs + more, kernel=kernel)


def single(machine: str, program: str, test: str) -> Boot:
    """One program, or one test of it, with the packages that the boots above give it."""
    def runs_it(boot: Boot) -> bool:
        return any(fnmatch(program.split()[0], glob.split()[0]) for glob in boot.programs)

    boots = sorted(filter(runs_it, BOOTS + SOAK_BOOTS), key=lambda boot: boot.machine != machine)
    cpus = next((boot.cpus for boot in BOOTS if boot.name == machine), 1)
    # The harness reports some tests without their variant.
    only = test.replace(".", ".*.") if test.count(".") == 1 else test or "*"
    return Boot(machine, (program,), (only,), soaks=True, cpus=cpus, label="single",
                packages=boots[0].packages if boots else ())


# With --kvm. The tests of the lab's own machines skip themselves.
KVM_BOOTS = (
    everything("kvm", (*KSELFTESTS, "racing", "stress", "million", "cli-stat.sh", "cli-stop.sh",
                       "cli-sample.sh", *SCHEDULER_CLI, *SCHEDULER, "sched-backends.sh"), ("*",),
               cpus=2),
)

# With --all. The first two kernels are built from source.
KERNEL_BOOTS = (
    on_kernel("intel", "debug"),
    Boot("intel", ("starved", "racing"), ("*",), soaks=True, cpus=2, kernel="debug",
         label="starved"),
    on_kernel("intel", "7.3"),
    on_kernel("intel", "6.12"),
    on_kernel("power9", "6.12"),
)

# The cases of selftests/lab/test-lab that run outside a soak, by job. Each is a boot.
LAB_CASES: dict[str, tuple[str, ...]] = {
    "lab": ("vm refusal", "vm session", "vm kernel warning"),
    "intel+lab": ("intel miscounts",),
    "amd+lab": ("amd --ideal",),
    "power9+lab": ("power9 --ideal",),
    "g4+lab": ("g4 miscounts",),
}
SOAK_LAB_CASES: dict[str, tuple[str, ...]] = {"lab": ("--soak",)}

# Its kernel and libraries are built from source, so a short run takes it only by name.
ON_REQUEST = "g4"

# A soak's scripts on the host, from selftests/install. Each is a boot.
INSTALL_SOAKS = {"install+packages": ("clean-guest", "packages"),
                 "install+clone": ("clean-guest", "clone"),
                 "install+detpmu-lab+fresh": ("fresh-lab",),
                 "install+container": ("container",),
                 "install+pip": ("pip",),
                 "install+cross-gdb": ("cross-gdb", "g4"),
                 "install+real-machine": ("real-machine.sh",),
                 "install+other-x86": ("other-machine", "x86"),
                 "explore+languages": ("../explore/languages",),
                 "explore+recipes": ("../explore/recipes",),
                 "install+other-powerpc": ("other-machine", "powerpc")}
