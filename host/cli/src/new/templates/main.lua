-- Save this file while `moonwire dev` runs: only what you changed takes effect, so the total goes on.
local counter = require("counter") -- plugins/counter, in Rust
local dice = require("dice") -- plugins/dice.c

local PLAYER = "Ada" -- try your own name
local SECONDS_A_TURN = 1

local game = {}
local score = counter.Counter() -- made once: a reload does not run this line again
local wait = 0

---@param dt number Seconds since the last frame.
function game.update(dt)
  wait = wait - dt
  if wait <= 0 then
    wait = SECONDS_A_TURN
    local points, sides = dice.roll()
    local gain = score:add(points)
    print(("%s rolls %d of %d and gains %d: total %d"):format(PLAYER, points, sides, gain, score.total))
  end
end

return game
