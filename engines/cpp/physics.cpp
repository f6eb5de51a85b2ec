// A plugin. Change it and build it while the host runs.

#include <moonwire_plugin.hpp>

namespace {

// Try 1.6.
constexpr double GRAVITY = 9.8;

// It lasts from version to version, as a static would not.
struct Clock {
  double seconds = 0;
};

std::pair<double, double> fall(moonwire::state<Clock> clock, double height, double speed, double dt) {
  clock->seconds += dt;
  speed -= GRAVITY * dt;
  return {height + speed * dt, speed};
}

}  // namespace

MW_PLUGIN("physics", physics) {
  physics.state<Clock>().hidden<&Clock::seconds>("seconds");
  physics.constant("GRAVITY", GRAVITY);
  physics.function<&fall>("fall", {"height", "speed", "dt"});
  physics.function("seconds", [](moonwire::state<const Clock> clock) { return clock->seconds; });
}
