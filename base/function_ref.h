#pragma once

#include <type_traits>

namespace neuma {

template <class Signature>
class FunctionRef;

/// A borrowed lambda, for parameters: it never allocates, and must not outlive what it refers to.
template <class Result, class... Arguments>
class FunctionRef<Result(Arguments...)> {
 public:
  template <class Function>
  requires std::is_invocable_r_v<Result, const Function&, Arguments...> FunctionRef(
      const Function& function)
      : function_(&function), call_([](const void* target, Arguments... arguments) -> Result {
          return (*static_cast<const Function*>(target))(static_cast<Arguments&&>(arguments)...);
        }) {}

  Result operator()(Arguments... arguments) const {
    return call_(function_, static_cast<Arguments&&>(arguments)...);
  }

 private:
  const void* function_;
  Result (*call_)(const void*, Arguments...);
};

}  // namespace neuma
