// The files are described in the manual pages cgroups(7) and proc(5).
#include <neuma/base/cpu_quota.h>
#include <neuma/base/error.h>
#include <neuma/base/files.h>

#include <algorithm>
#include <cmath>

namespace neuma {
namespace {

/// Empty if the file cannot be read.
std::string text_of(const std::string& path) {
  try {
    return exists(path) ? std::string(trim(read_file(path, 1 << 24))) : "";
  } catch (const Error&) {
    return "";
  }
}

/// The kernel writes a space, a tab, a line end or a backslash in a mount's path in octal: \134.
std::string unescaped(std::string path) {
  for (std::size_t at = 0; (at = path.find('\\', at)) != std::string::npos; ++at) {
    const std::string digits = path.substr(at + 1, 3);
    if (digits.size() == 3 && digits.find_first_not_of("01234567") == std::string::npos)
      path.replace(at, 4, 1, static_cast<char>(std::stoi(digits, nullptr, 8)));
  }
  return path;
}

bool lists_cpu(std::string_view names) {
  return cat(',', names, ',').find(",cpu,") != std::string::npos;
}

/// This process's group, from lines such as "3:cpu,cpuacct:/a/b" or, in version 2, "0::/a/b".
std::string own_group(const std::string& root, bool version_2) {
  for (const std::string& line : split(text_of(root + "/proc/self/cgroup"), '\n')) {
    const std::vector<std::string> fields = split(line, ':');
    if (fields.size() >= 3 && (version_2 ? fields[1].empty() : lists_cpu(fields[1])))
      return join(std::span(fields).subspan(2), ":");
  }
  return "";
}

/// A group may run for so many microseconds in each period. "max" and -1 set no limit.
double quota_in(const std::string& folder, bool version_2) {
  const std::vector<std::string> times = version_2
                                             ? split(text_of(folder + "/cpu.max"), ' ')
                                             : std::vector{text_of(folder + "/cpu.cfs_quota_us"),
                                                           text_of(folder + "/cpu.cfs_period_us")};
  if (times.size() != 2) return INFINITY;
  const double quota = parse_number(times[0]).value_or(0);
  const double period = parse_number(times[1]).value_or(0);
  return quota > 0 && period > 0 ? quota / period : INFINITY;
}

}  // namespace

double cpu_quota(const std::string& root) {
  double least = INFINITY;
  // Each line is "id parent device TOP FOLDER options... - TYPE source CONTROLLERS". The group TOP,
  // which in a container is often its own, is seen at FOLDER.
  for (const std::string& mount : split(text_of(root + "/proc/self/mountinfo"), '\n')) {
    const std::vector<std::string> words = split(mount, ' ');
    if (words.size() < 10) continue;
    const std::string& type = words[words.size() - 3];
    const bool version_2 = type == "cgroup2";
    if (!version_2 && !(type == "cgroup" && lists_cpu(words.back()))) continue;

    const std::string top = words[3] == "/" ? "" : unescaped(words[3]);
    const std::string group = own_group(root, version_2);
    if (!(group + '/').starts_with(top + '/')) continue;
    std::string folder = root + unescaped(words[4]);
    for (const std::string& name : split(group.substr(top.size()), '/')) {
      folder += '/' + name;  // The first name is empty.
      least = std::min(least, quota_in(folder, version_2));
    }
  }
  return least;
}

}  // namespace neuma
