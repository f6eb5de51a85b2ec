-- The rules. Change a number or a function and save: the next frame has it, and the score stays.
local engine = require("engine")
local physics = require("physics")

local BRICK_COLOURS = { 0x3d5a98, 0x3f7cc0, 0x45a0d8, 0x62c3e0, 0x9be3e0 } -- one for each row
local PADDLE_WIDTH = 70
local PADDLE_SPEED = 520
local PADDLE_Y = engine.HEIGHT - 24
local COLUMNS = 12
local TOP = 36 -- the score is above this

local WALLS = {
  physics.Rect(-50, 0, 50, engine.HEIGHT),
  physics.Rect(engine.WIDTH, 0, 50, engine.HEIGHT),
  physics.Rect(0, 0, engine.WIDTH, TOP),
}

---@class Brick
---@field rect physics.Rect
---@field row integer

local game = {}
local bricks = {} ---@type Brick[]
local ball = physics.Ball(engine.WIDTH / 2, PADDLE_Y - 20)
local paddle_x = engine.WIDTH / 2
local score = 0
local has_player = false

---@return physics.Rect
local function paddle()
  return physics.Rect(paddle_x - PADDLE_WIDTH / 2, PADDLE_Y, PADDLE_WIDTH, 8)
end

local function lay_bricks()
  local pitch = (engine.WIDTH - 24) / COLUMNS
  for row = 1, #BRICK_COLOURS do
    for column = 0, COLUMNS - 1 do
      bricks[#bricks + 1] = { rect = physics.Rect(14 + column * pitch, TOP + 12 + row * 18, pitch - 4, 14), row = row }
    end
  end
end

---The paddle follows the ball until someone presses an arrow key.
---@param dt number
local function steer(dt)
  local steering, reach = engine.steering(), PADDLE_SPEED * dt
  has_player = has_player or steering ~= 0
  local move = has_player and steering * reach or math.max(-reach, math.min(reach, ball.x - paddle_x))
  paddle_x = math.max(PADDLE_WIDTH / 2, math.min(engine.WIDTH - PADDLE_WIDTH / 2, paddle_x + move))
end

local function break_brick()
  for index, brick in ipairs(bricks) do
    if ball:bounce(brick.rect) then
      table.remove(bricks, index)
      score = score + 1
      print(("score %d, paddle %g, radius %g"):format(score, PADDLE_WIDTH, ball.radius))
      return
    end
  end
end

---@param dt number Seconds since the last step.
function game.update(dt)
  steer(dt)
  ball:step(dt)
  for _, wall in ipairs(WALLS) do
    ball:bounce(wall)
  end
  break_brick()
  if ball:bounce(paddle()) then
    -- The paddle's ends send it outwards, and chance keeps it out of a rut.
    ball:aim((ball.x - paddle_x) / PADDLE_WIDTH + math.random() - 0.5)
  elseif ball.y > engine.HEIGHT + ball.radius then
    ball, score = physics.Ball(paddle_x, PADDLE_Y - 20), 0
  end
  if #bricks == 0 and ball.y > PADDLE_Y - 40 then
    lay_bricks()
  end
end

---@param rect physics.Rect
---@param colour integer
local function fill(rect, colour)
  engine.rectangle(rect.x, rect.y, rect.width, rect.height, colour)
end

function game.draw()
  engine.rectangle(0, 0, engine.WIDTH, engine.HEIGHT, 0x141826)
  engine.rectangle(0, 0, engine.WIDTH, TOP, 0x20263c)
  engine.rectangle(0, TOP - 2, score, 2, 0x7ee787)
  engine.text("SCORE " .. score, 14, 25, 32, 0xe6e9f2)
  if not has_player then
    engine.text("arrow keys to play", engine.WIDTH - 140, 22, 16, 0x8a93b2)
  end
  for _, brick in ipairs(bricks) do
    fill(brick.rect, BRICK_COLOURS[brick.row] or BRICK_COLOURS[1])
  end
  fill(paddle(), 0xc9d1e8)
  engine.circle(ball.x, ball.y, ball.radius, 0xffffff)
end

return game
