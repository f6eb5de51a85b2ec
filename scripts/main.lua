-- Moths around a lamp. Change a number or a function and save: the next frame has it, and the moths fly on.
local entity = require("entity")
local vecmath = require("vecmath")
local view = require("view")

local MOTHS = 60
local PULL = 45 -- towards the lamp; try -20
local SWIRL = 14 -- around the lamp; try 60
local UP = vecmath.Vec3(0, 0, 1)

local game = {}
local moths = {}
local time = 0
local frames = 0

---@return number x
---@return number y
local function lamp()
  return view.WIDTH * (0.5 + 0.33 * math.sin(time * 0.5)), view.HEIGHT * (0.5 + 0.25 * math.sin(time * 0.9))
end

---@param moth table An `entity.Entity`.
---@return string
local function glyph(moth)
  if math.abs(moth.vx) > math.abs(moth.vy) then
    return moth.vx > 0 and ">" or "<"
  end
  return moth.vy > 0 and "v" or "^"
end

---@param moth table An `entity.Entity`.
---@param wind number
---@param dt number
local function fly(moth, wind, dt)
  local x, y = lamp()
  local toward = vecmath.Vec3(x - moth.x, y - moth.y, 0):with_length(1)
  local force = vecmath.Vec3(wind + math.random(-90, 90), math.random(-90, 90), 0)
  force:add_scaled(toward, PULL * (0.6 + moth:id() % 5 / 5))
  force:add_scaled(vecmath.cross(toward, UP), SWIRL)
  moth:step(force.x, force.y, dt)
  moth:bounce(view.WIDTH, view.HEIGHT)
end

---@param dt number Seconds since the last frame.
function game.update(dt)
  time, frames = time + dt, frames + 1
  if #moths < MOTHS then
    moths[#moths + 1] = entity.Entity(math.random(view.WIDTH), 0)
  elseif #moths > MOTHS then
    moths[#moths] = nil
  end

  -- `package.preload` has each plugin from the frame in which it is dropped in.
  local weather = package.preload.weather and require("weather")
  view.clear()
  for drop = 1, weather and 70 or 0 do
    local x, y = weather.raindrop(drop, time)
    view.plot(x * view.WIDTH, y * view.HEIGHT, "|")
  end
  for _, moth in ipairs(moths) do
    fly(moth, weather and weather.wind(time) or 0, dt)
    view.plot(moth.x, moth.y, glyph(moth))
  end
  local x, y = lamp()
  view.plot(x, y, "@")
  local sky = weather and "storm" or "calm"
  view.show(frames, ("frame %d, %d moths, %d bounces, %s"):format(frames, #moths, entity.bounces(), sky))
end

return game
