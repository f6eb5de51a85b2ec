-- The global table `moonwire`.

---@class moonwire.Note
---@field file string
---@field line integer
---@field reason string What it is about, and for a skipped edit why.

---@class moonwire.Report
---@field swapped moonwire.Note[] Functions that have a new body.
---@field ran moonwire.Note[] Statements and fields that ran.
---@field removed moonwire.Note[] Definitions that left.
---@field skipped moonwire.Note[] Edits that were not applied.

---@class Host
---@field reload fun(name: string): moonwire.Report?, string?
---@field pump fun()
---@field restart fun()
---@field quit fun(code: integer)
local host = ...

local error, pairs, setmetatable, tointeger, type = error, pairs, setmetatable, math.tointeger, type

local Note = {
  ---@param note moonwire.Note
  ---@return string
  __tostring = function(note)
    return ("%s:%d: %s"):format(note.file, note.line, note.reason)
  end,
}

local moonwire = {}

---Reloads a Lua module or a plugin now.
---@param name string
---@return boolean applied
---@return moonwire.Report|string report Or why nothing was applied.
function moonwire.reload(name)
  if type(name) ~= "string" then
    error("moonwire.reload: argument 1 (name) must be a string, got " .. type(name), 2)
  end
  local report, message = host.reload(name)
  if not report then
    return false, message or ""
  end
  for _, notes in pairs(report) do
    for index = 1, #notes do
      setmetatable(notes[index], Note)
    end
  end
  return true, report
end

---Applies what the watcher has ready. For a script that runs its own loop.
function moonwire.pump()
  host.pump()
end

---Starts the scripts afresh at the engine's next pump. Plugins and their state go on.
function moonwire.restart()
  host.restart()
end

---Asks the engine to stop once the running call into Lua has returned.
---@param code? integer The exit code, 0 by default.
function moonwire.quit(code)
  local integer = code == nil and 0 or type(code) == "number" and tointeger(code)
  if not integer or integer < 0 or integer > 255 then
    error("moonwire.quit: argument 1 (code) must be an integer from 0 to 255, got " .. tostring(code), 2)
  end
  host.quit(integer)
end

return moonwire
