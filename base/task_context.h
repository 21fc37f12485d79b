#pragma once

namespace neuma {

/// While one of these lives, `task_context()` gives its value on this thread, and in the tasks that
/// this thread shares with its workers. Its one user is `nn::Autocast`.
class TaskContext {
 public:
  explicit TaskContext(const void* value);
  ~TaskContext();
  TaskContext(const TaskContext&) = delete;
  TaskContext& operator=(const TaskContext&) = delete;

 private:
  const void* outer_;
  bool changes_;
};

/// Null outside any.
const void* task_context();

}  // namespace neuma
