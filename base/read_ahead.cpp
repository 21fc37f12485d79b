#include <neuma/base/files.h>
#include <neuma/base/host.h>
#include <neuma/base/read_ahead.h>
#include <neuma/base/system.h>

#include <utility>

namespace neuma {
namespace {

constexpr std::size_t largest_group = 8;

struct Visit {
  ReadAhead* job = nullptr;
  std::size_t file = 0;
  bool may_lead = false;         // No group has had this file.
  std::string* bytes = nullptr;  // What its group has made of it, if anything.
};

thread_local Visit current_visit;

}  // namespace

void ReadAhead::visit(std::size_t i, FunctionRef<void()> read) {
  const struct Restorer {
    Visit outer = current_visit;
    ~Restorer() { current_visit = outer; }
  } restorer;
  std::string bytes;
  {
    const std::lock_guard lock(mutex_);
    if (auto kept = kept_.extract(i)) bytes = std::move(kept.mapped());
    current_visit = {this, i, !is_claimed_[i], &bytes};
    is_claimed_[i] = true;
  }
  read();
}

std::string ReadAhead::converted(const std::string& path, Converter convert) {
  const auto [job, file, may_lead, bytes] = current_visit;
  if (job == nullptr || job->paths_[file] != path) return "";
  current_visit.may_lead = false;
  return may_lead ? job->convert_from(file, convert) : std::exchange(*bytes, {});
}

std::size_t ReadAhead::kept_bytes() {
  const std::lock_guard lock(mutex_);
  std::size_t count = 0;
  for (const auto& [file, bytes] : kept_) count += bytes.size();
  return count;
}

std::vector<std::string> ReadAhead::claim_group(std::size_t first) {
  const std::lock_guard lock(mutex_);
  if (pause_ > 0) {
    --pause_;
    return {};
  }
  std::vector<std::string> group;
  double yield = 0;
  for (std::size_t i = first; i < paths_.size() && group.size() < largest_group; ++i) {
    std::string path(paths_[i]);
    const FileStatus status = status_of(path);
    yield += growth_ * static_cast<double>(status.size);
    if ((i > first && is_claimed_[i]) || status.kind != FileStatus::Kind::file ||
        memory_file(path) != nullptr || yield > usual_yield ||
        file_ending(path) != file_ending(paths_[first]))
      break;
    is_claimed_[i] = true;
    if (i > first) kept_.try_emplace(i);
    group.push_back(std::move(path));
  }
  return group;
}

std::string ReadAhead::convert_from(std::size_t first, Converter convert) {
  const std::vector<std::string> group = claim_group(first);
  if (group.size() < 2) return "";
  std::vector<std::string> results = convert(group);

  const std::lock_guard lock(mutex_);
  // A failure wastes the work, so where every group fails, ever fewer are tried.
  pause_ = results.empty() ? next_pause_ : 0;
  next_pause_ = results.empty() ? 4 * pause_ + largest_group : 0;
  if (results.empty()) return "";
  double sizes = 1, yield = 0;
  for (std::size_t n = 0; n < group.size(); ++n) {
    sizes += static_cast<double>(status_of(group[n]).size);
    yield += static_cast<double>(results[n].size());
    if (kept_.contains(first + n)) kept_[first + n] = std::move(results[n]);
  }
  growth_ = yield / sizes;
  return std::move(results[0]);
}

}  // namespace neuma
