// Moonwire for engines in C++17, over moonwire.h. The manual is docs/cpp.md.
//
//     moonwire::runtime lua;
//     moonwire::module engine("engine");
//     engine.function("add", [](int a, int b) { return a + b; });
//     lua.add(std::move(engine));
//     const int sum = lua.eval<int>("return require('engine').add(1, 2)");

#ifndef MOONWIRE_HPP
#define MOONWIRE_HPP

#include "moonwire/runtime.hpp"

#endif  // MOONWIRE_HPP
