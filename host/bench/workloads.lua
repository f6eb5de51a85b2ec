-- What every contender runs. Each workload does `n` operations and checks their result.
local api = require("bench")

local OBJECTS = 10000

local workloads = {}

---@param got any
---@param want any
local function check(got, want)
  if got ~= want then
    error(("got %s, want %s"):format(got, want), 2)
  end
end

---@param n integer
function workloads.add(n)
  local add, sum = api.add, 0
  for _ = 1, n do
    sum = add(sum, 1)
  end
  check(sum, n)
end

---@param n integer
function workloads.overloaded(n)
  local size, vector, sum = api.size, api.Vec3(1, 0, 0), 0
  for _ = 1, n // 2 do
    sum = size(sum + size(vector))
  end
  check(sum, n // 2)
end

---@param n integer
function workloads.six_arguments(n)
  local add, sum = api.sum, 0.0
  for _ = 1, n do
    sum = add(sum, 0.5, 0.25, 0.25, 1.0, -1.0)
  end
  check(sum, n)
end

---@param n integer
function workloads.operator(n)
  local sum, step = api.Vec3(0, 0, 0), api.Vec3(1, 0, 0)
  for _ = 1, n do
    sum = sum + step
  end
  check(api.size(sum), n)
end

---@param n integer
function workloads.method(n)
  local body, hits = api.Body(), 0
  for _ = 1, n do
    hits = body:hit(1)
  end
  check(hits, n)
end

---@param n integer
function workloads.inherited(n)
  local player, hits = api.Player(), 0
  for _ = 1, n do
    hits = player:hit(1)
  end
  check(hits, n)
end

---@param n integer
function workloads.call_back(n)
  local apply, sum = api.apply, 0
  local function successor(number)
    return number + 1
  end
  for _ = 1, n do
    sum = apply(successor, sum)
  end
  check(sum, n)
end

---@param n integer
function workloads.get(n)
  local body, sum = api.Body(), 0.0
  body.speed = 2.0
  for _ = 1, n do
    sum = sum + body.speed
  end
  check(sum, 2 * n)
end

---@param n integer
function workloads.set(n)
  local body = api.Body()
  for i = 1, n do
    body.hits = i
  end
  check(body.hits, n)
end

---@param n integer
function workloads.dot(n)
  local dot, a, b, sum = api.dot, api.Vec3(1, 2, 3), api.Vec3(4, 5, 6), 0.0
  for _ = 1, n do
    sum = sum + dot(a, b)
  end
  check(sum, 32 * n)
end

---@param n integer
function workloads.cross(n)
  local cross, a, b = api.cross, api.Vec3(1, 2, 3), api.Vec3(4, 5, 6)
  local result = a
  for _ = 1, n do
    result = cross(a, b)
  end
  check(api.dot(result, api.Vec3(1, 10, 100)), -243)
end

---@param n integer
function workloads.string_argument(n)
  local length, sum = api.length, 0
  for _ = 1, n do
    sum = sum + length("player_spawn_point")
  end
  check(sum, 18 * n)
end

---@param n integer
function workloads.string_result(n)
  local name, result = api.name, ""
  for _ = 1, n do
    result = name()
  end
  check(result, "player_spawn_point")
end

---@param n integer
function workloads.new_value(n)
  local Vec3, result = api.Vec3, nil
  for i = 1, n do
    result = Vec3(i, 0.5, 0.25)
  end
  check(api.dot(result, Vec3(1, 2, 4)), n + 2)
end

---@param n integer
function workloads.new_object(n)
  local Body, sum = api.Body, 0
  for _ = 1, n do
    sum = sum + Body():hit(1)
  end
  check(sum, n)
end

local bodies = {}
for i = 1, OBJECTS do
  bodies[i] = api.Body()
  bodies[i].speed = 2.0
end

---@param n integer A multiple of `OBJECTS`.
function workloads.objects(n)
  local all = bodies
  local before = all[OBJECTS].position
  for _ = 1, n // OBJECTS do
    for i = 1, OBJECTS do
      all[i]:step(0.5)
    end
  end
  check(all[OBJECTS].position - before, n // OBJECTS)
end

---What the engine calls, `n` times. It checks the sum.
---@param a integer
---@param b integer
---@return integer
function workloads.callback(a, b)
  return a + b
end

---Calls, methods, fields and arithmetic, with no native code and no garbage.
---@param n integer
function workloads.pure_lua(n)
  local Counter = {}
  Counter.__index = Counter
  function Counter:bump(by)
    self.count = self.count + by
    return self.count
  end
  local counter, ring, sum = setmetatable({ count = 0 }, Counter), { 0, 0, 0, 0 }, 0
  for i = 1, n do
    ring[i % 4 + 1] = counter:bump(1)
    sum = sum + ring[i % 4 + 1]
  end
  check(sum, n * (n + 1) // 2)
end

---Tables and closures that soon die.
---@param n integer
function workloads.allocation(n)
  local recent, sum = {}, 0
  for i = 1, n do
    local point = { x = i, y = 1 }
    recent[i % 256 + 1] = function()
      return point.y
    end
    sum = sum + recent[i % 256 + 1]()
  end
  check(sum, n)
end

return workloads
