local physics = require("physics")

local game = {}

-- The host calls this each frame, and prints the result when it changes. Try another verb.
function game.update(ball, dt)
  ball.height, ball.speed = physics.fall(ball.height, ball.speed, dt)
  if ball.height < 0 then
    ball:bounce()
  end
  return ("%s falls at gravity %.1f"):format(ball.name, physics.GRAVITY)
end

return game
