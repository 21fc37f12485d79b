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
  requires(std::is_invocable_r_v<Result, Function&, Arguments...> &&
           !std::is_same_v<std::remove_cvref_t<Function>, FunctionRef>)
      FunctionRef(Function&& function)
      : function_(&function), call_([](const void* target, Arguments... arguments) -> Result {
          using Callable = std::remove_reference_t<Function>;
          return (*static_cast<Callable*>(const_cast<void*>(target)))(
              static_cast<Arguments&&>(arguments)...);
        }) {}

  Result operator()(Arguments... arguments) const {
    return call_(function_, static_cast<Arguments&&>(arguments)...);
  }

 private:
  const void* function_;
  Result (*call_)(const void*, Arguments...);
};

}  // namespace neuma
