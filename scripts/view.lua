-- Draws the demo in the terminal, below the log. Without a terminal it prints a frame now and then.
local canvas = require("canvas")

-- A character is about twice as tall as it is wide, so the world has two units for each row.
local COLUMNS, ROWS = 76, 12
local FRAMES_BETWEEN_PRINTS = 300

local SPARE = package.config:sub(1, 1) == "\\" and "copy plugins\\spare\\weather.dll plugins"
  or "cp plugins/spare/libweather.* plugins"
local HINTS = {
  "Edit and save scripts/main.lua, plugins/entity/src/lib.rs or plugins/canvas.c",
  "For a storm, drop a plugin in:  " .. SPARE,
}

local view = { WIDTH = COLUMNS, HEIGHT = ROWS * 2 }
local grid = canvas.Canvas(COLUMNS, ROWS)

function view.clear()
  grid:clear()
end

---@param x number
---@param y number
---@param glyph string One character.
function view.plot(x, y, glyph)
  grid:plot(x, y / 2, glyph)
end

---@param status string
---@return string[]
local function lines(status)
  local rule = "+" .. ("-"):rep(grid.width) .. "+"
  local all = { rule }
  for row = 1, grid.height do
    all[#all + 1] = "|" .. grid:row(row) .. "|"
  end
  table.move({ rule, status, table.unpack(HINTS) }, 1, #HINTS + 2, #all + 1, all)
  return all
end

---@param frame integer Counts from 1.
---@param status string
function view.show(frame, status)
  if canvas.is_terminal() then
    local all = lines(status)
    io.stdout:setvbuf("full") -- one write a frame, which no line of the log can fall into
    -- The cursor goes back to the picture's top, so that the log's next lines push the picture down.
    -- Lines are cut off and not wrapped meanwhile, or it would not find its way back in a narrow window.
    io.write("\27[?7l", table.concat(all, "\27[K\n"), ("\27[K\r\27[%dA\27[?7h"):format(#all - 1))
    io.flush()
  elseif frame % FRAMES_BETWEEN_PRINTS == 1 then
    print(table.concat(lines(status), "\n"))
  end
end

return view
