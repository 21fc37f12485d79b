#include <neuma/base/cpu_quota.h>
#include <neuma/base/system.h>
#include <neuma/tests/support/support.h>

#include <cmath>

#if defined(__linux__)
#include <sched.h>
#endif

using namespace neuma;

TEST_CASE("the CPU quota of version 2 is the least of a group's and its ancestors'") {
  const test::TemporaryFolder root;
  CHECK(std::isinf(cpu_quota(root.path())));
  root.write("proc/self/mountinfo",
             "21 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
             "30 21 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n");
  root.write("proc/self/cgroup", "0::/pods/pod:1/job\n");
  root.write("sys/fs/cgroup/pods/pod:1/job/cpu.max", "max 100000\n");
  root.write("sys/fs/cgroup/pods/other/cpu.max", "1000 100000\n");
  CHECK(std::isinf(cpu_quota(root.path())));
  root.write("sys/fs/cgroup/pods/pod:1/job/cpu.max", "400000 100000\n");
  CHECK(cpu_quota(root.path()) == 4);
  root.write("sys/fs/cgroup/pods/cpu.max", "125000 50000\n");
  CHECK(cpu_quota(root.path()) == 2.5);

  // In a namespace of its own, a container's group is the top one.
  root.write("proc/self/cgroup", "0::/\n");
  root.write("sys/fs/cgroup/cpu.max", "50000 100000\n");
  CHECK(cpu_quota(root.path()) == 0.5);
}

TEST_CASE("the CPU quota of version 1 is found where a container mounts its own group") {
  const test::TemporaryFolder root;
  root.write("proc/self/mountinfo",
             "31 30 0:27 /docker/a /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n"
             "32 30 0:28 /docker/a /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n"
             "33 30 0:29 / /sys/fs/cgroup/unified ro - cgroup2 cgroup2 rw\n");
  root.write("proc/self/cgroup", "4:cpuset:/docker/a\n3:cpu,cpuacct:/docker/a/job\n0::/\n");
  const auto limit = [&](std::string_view group, std::string_view quota) {
    root.write(cat("sys/fs/cgroup/", group, "/cpu.cfs_quota_us"), quota);
    root.write(cat("sys/fs/cgroup/", group, "/cpu.cfs_period_us"), "100000\n");
  };
  limit("cpuset", "100000\n");
  limit("cpu,cpuacct", "-1\n");
  CHECK(std::isinf(cpu_quota(root.path())));
  limit("cpu,cpuacct", "300000\n");
  CHECK(cpu_quota(root.path()) == 3);
  limit("cpu,cpuacct/job", "200000\n");
  CHECK(cpu_quota(root.path()) == 2);
  root.write("proc/self/cgroup", "3:cpu,cpuacct:/docker/another\n");
  CHECK(std::isinf(cpu_quota(root.path())));
}

#if defined(__linux__)
TEST_CASE("the CPU quota is found where the paths of a mount have escapes") {
  const test::TemporaryFolder root;
  root.write("proc/self/mountinfo",
             R"(30 21 0:26 /a\134x2db\134040 /my\040groups\011 rw - cgroup2 cgroup2 rw)");
  root.write("proc/self/cgroup", R"(0::/a\x2db\040/job)");
  root.write("my groups\t/job/cpu.max", "150000 100000\n");
  CHECK(cpu_quota(root.path()) == 1.5);
}

TEST_CASE("a thread that is bound to one core has one to use") {
  cpu_set_t before, one;
  REQUIRE(sched_getaffinity(0, sizeof before, &before) == 0);
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
  CHECK(usable_cores() == 1);
  REQUIRE(sched_setaffinity(0, sizeof before, &before) == 0);
  CHECK(usable_cores() <= CPU_COUNT(&before));
}
#endif
