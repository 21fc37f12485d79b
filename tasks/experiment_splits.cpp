// The part of an `Experiment` that reads the data and decides what is held out.
#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/tasks/experiment.h>
#include <neuma/tasks/file_table.h>
#include <neuma/tasks/grid_search.h>
#include <neuma/tasks/test_list.h>
#include <neuma/train/fit.h>

#include <algorithm>
#include <map>

namespace neuma {
namespace {

/// For each source of `test`, whether `training` has a near copy of it.
std::vector<bool> copies_in(const train::Dataset& test, const train::Dataset& training) {
  std::vector<bool> copies(test.sources.size());
  if (!test.fingerprints || !training.fingerprints) return copies;
  auto all = *training.fingerprints;
  all.insert(all.end(), test.fingerprints->begin(), test.fingerprints->end());
  const std::vector<std::size_t> originals = training.find_copies(all);
  for (std::size_t n = 0; n < copies.size(); ++n)
    copies[n] = originals[training.sources.size() + n] < training.sources.size();
  return copies;
}

/// From a table of folds with the columns `file` and `group`, whose names may lack the first
/// folders of the rows' own.
std::vector<std::string> groups_of_rows(const std::string& path, const train::Dataset& data) {
  const Table table = Table::read(path);
  const auto file = table.find("file"), group = table.find("group");
  if (!file || !group) return {};
  std::map<std::string_view, std::string_view> listed;
  for (std::size_t row = 0; row < table.rows(); ++row)
    listed.emplace(table.cell(row, *file), table.cell(row, *group));
  std::vector<std::string> groups;
  for (const train::Source& source : data.sources) {
    std::string_view name = source.name;
    while (!listed.contains(name) && name.find('/') != std::string_view::npos)
      name.remove_prefix(name.find('/') + 1);
    const auto found = listed.find(name);
    if (found == listed.end()) return {};
    groups.emplace_back(found->second);
  }
  return groups;
}

}  // namespace

Experiment::Experiment(const Recipe& recipe, const std::string& path, Run run)
    : recipe_(recipe), run_(std::move(run)) {
  const Settings& settings = run_.settings;
  if (settings.is_given("search")) {
    search(settings.text("search"));
    for (const Json::Member& own : grid_[0].members()) {
      if (settings.is_given(own.key)) fail('`', own.key, "` is given, and `search` names it too");
    }
    run_.settings = with_values(settings, grid_[0]);  // The data may be laid out for them.
  }
  const DataRequest request{.path = path, .classes = settings.list("classes")};
  const std::string folds = settings.text("folds");
  const std::string test = settings.text("test");
  if (!test.empty() && !exists(test))
    fail(test, ": no such file or folder",
         parse_number(test) ? "; to hold out a share, give `test-share`" : path_suggestion(test));
  if (!test.empty() && same_file(test, path))
    fail(test, ": this is the training data, so it cannot test the model");
  const std::optional<std::int64_t> count = exists(folds) ? std::nullopt : parse_integer(folds);
  if (!folds.empty() && !count) {
    follow_table_of_folds(folds, request);
    return;
  }
  if (TestList::is_asked_for(recipe, path, settings)) {
    follow_list(TestList(recipe, path, run_), request);
    return;
  }
  data_ = recipe.load(request, run_);
  if (settings.text("split") == "random") data_.ungroup();
  if (count) {
    draw_folds(std::max<std::int64_t>(*count, 0));
  } else if (test.empty()) {
    choose_split();
  } else {
    folds_.assign(data_.sources.size(), train::always_trained);
    read_separate_test(test);
  }
}

void Experiment::draw_folds(std::size_t count) {
  folds_ =
      data_.given_folds.empty() ? train::make_folds(data_, count, run_.seed()) : data_.given_folds;
  fold_count_ = static_cast<int>(count);
  fold_names_.clear();
  while (fold_names_.size() < count) fold_names_.push_back(cat(fold_names_.size() + 1));
}

/// Folds are numbered in the order of their names; one that has none of these files is left out.
void Experiment::number_folds(const LazyVector<std::string>& of_sources) {
  std::map<std::string, int> numbers;
  for (const std::string& name : of_sources) numbers.try_emplace(name);
  for (auto& [name, number] : numbers) {
    number = fold_count_++;
    fold_names_.push_back(name);
  }
  folds_.reserve(of_sources.size());
  for (const std::string& name : of_sources) folds_.push_back(numbers[name]);
}

void Experiment::follow_list(const TestList& list, const DataRequest& request) {
  const std::string path = run_.settings.text("test");
  data_ = recipe_.load(request, list.run());
  if (run_.settings.text("split") == "random") data_.ungroup();
  follows_list_ = true;
  folds_ = list.folds(data_);
  train::Split parts = train::split_at(data_, folds_, 0);
  if (parts.training.size() == 0)
    fail(path, ": it lists all the data, so none is left to train on");
  const std::vector<std::size_t> counts = parts.training.counts();
  if (const auto none = std::ranges::find(counts, 0); none != counts.end())
    fail(path, ": it lists every file of \"", data_.labels[none - counts.begin()],
         "\", so none is left to train on");
  separate_test_ = std::move(parts.test);
  separate_test_.without_evidence = list.blanks(data_);
  overlap_ = train::find_overlap_within(data_, folds_);
  if (const std::string text = describe_overlap(); !text.empty())
    run_.monitor->note(cat(path, ": ", text));
}

/// Of very little data, a held-out part would tell nothing, and the model could not spare it.
void Experiment::choose_split() {
  const std::size_t count =
      run_.settings.is_given("test-share") ? 0 : train::folds_for_scarce_data(data_);
  if (count > 0) draw_folds(count);
  // Groups with several labels can leave all of one label in one fold.
  bool each_in_turn = count > 0;
  for (int fold = 0; fold < fold_count_ && each_in_turn; ++fold) {
    const std::vector<std::size_t> counts = train::split_at(data_, folds_, fold).training.counts();
    each_in_turn = std::count(counts.begin(), counts.end(), 0) == 0;
  }
  if (each_in_turn) {
    return run_.monitor->note(
        "too few files or groups to hold out a fifth, so each is tested in turn, and the model "
        "learns from all");
  }
  fold_count_ = 0;
  folds_ = recipe_.test_part(data_, run_);
}

/// Before training, so that a fault in it costs no work.
void Experiment::read_separate_test(const std::string& path) {
  nn::ModelFile to_come;
  train::record_data(to_come.info, data_, run_.seed());
  separate_test_ = load_to_score(recipe_, to_come, path, run_);
  overlap_ = train::find_overlap(separate_test_, data_, copies_in(separate_test_, data_));
  if (const std::string text = describe_overlap(); !text.empty())
    run_.monitor->note(cat(path, ": ", text));
}

void Experiment::follow_table_of_folds(const std::string& path, DataRequest request) {
  const bool is_one_file = exists(request.path) && !is_folder(request.path);
  if (is_one_file) {
    // Only the recipe knows how the parts of a single file are named.
    data_ = recipe_.load(request, run_);
    const std::vector<int>& given = data_.given_folds;
    if (!given.empty()) {
      if (exists(path) && is_table_path(path)) listed_groups_ = groups_of_rows(path, data_);
      return number_folds({given.size(), [&](std::size_t source) { return cat(given[source]); }});
    }
  }
  const FileTable table(path, "fold");
  const std::vector<std::string> listed = table.folds();
  request.names = &table.names();
  if (!is_one_file) data_ = recipe_.load(request, run_);

  const std::optional<std::size_t> groups = table.table().find("group");
  std::vector<std::string> fold_of;
  std::vector<bool> found(table.names().size());
  for (const train::Source& source : data_.sources) {
    const std::optional<std::size_t> row = table.find(source.name);
    if (!row) fail(path, ": ", source.name, " has no fold");
    fold_of.push_back(listed[*row]);
    found[*row] = true;
    if (groups) listed_groups_.emplace_back(table.table().cell(table.row(*row), *groups));
  }
  number_folds(std::move(fold_of));
  if (fold_count_ < 2)
    fail(path, ": cross-validation needs two folds, and these files have ", fold_count_);
  if (const std::size_t divided = train::count_divided_groups(data_, folds_); divided > 0) {
    run_.monitor->note(cat(path, ": these folds divide ", counted(divided, "group"),
                           " (copies, or the files of a folder), which may flatter the score"));
  }

  // A file of a label that --classes left out need not be there.
  for (std::size_t n = 0; n < found.size() && is_folder(request.path); ++n) {
    const std::string& name = table.names()[n];
    const bool picked =
        request.classes.empty() ||
        train::find_label(request.classes, name.substr(0, name.find('/'))) < request.classes.size();
    const std::string file = table.path(n, request.path);
    if (!found[n] && picked && !exists(file))
      run_.monitor->failed(file, cat(file, ": listed in ", path, ", but not there"));
  }
}

std::string Experiment::describe_overlap() const {
  const std::string of_all = cat(" of its ", counted(separate_test_.size(), "sample"));
  std::vector<std::string> facts;
  if (overlap_.samples > 0) facts.push_back(cat("also has ", overlap_.samples, of_all));
  if (overlap_.groups > 0) {
    facts.push_back(cat("shares ", counted(overlap_.groups, "group"), " with ",
                        overlap_.grouped_samples, of_all, ", such as ", overlap_.example));
  }
  if (facts.empty()) return "";
  return cat("the training data ", join(facts, ", and "), ", which flatters the score");
}

}  // namespace neuma
