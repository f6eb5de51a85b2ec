-- Makes the functions that a module's instrumented text calls as it runs. They fill two tables, by id.
--
-- `record` has `true` for a statement that has started, the function that captures a top-level local, or the value
-- of an expression, with itself standing for nil. Under the negated id are all the results of an expression that
-- gives several, and under 0 is the statement that started last.
--
-- `objects` has weak values, so that recording keeps nothing alive. Where `record` has `objects`, the value is there.
local getmetatable, getupvalue, setupvalue = debug.getmetatable, debug.getupvalue, debug.setupvalue
local pack, rawget, rawset, select, setmetatable, type = table.pack, rawget, rawset, select, setmetatable, type

local IS_OBJECT = { table = true, userdata = true, thread = true, ["function"] = true }

---@param record table
---@param objects table
---@param store? fun(table: table, key: integer, value: any) How to write to them: a reload logs each write.
---@return function ... The helpers that `render.rs` of moonwire-diff lists, but for the last.
return function(record, objects, store)
  store = store or rawset

  ---@param id integer
  local function start(id)
    record[id], record[0] = true, id
  end

  ---@param id integer
  ---@param result any
  ---@return any
  local function value(id, result)
    if result == nil then
      store(record, id, record)
    elseif IS_OBJECT[type(result)] then
      store(record, id, objects)
      store(objects, id, result)
    else
      store(record, id, result)
    end
    return result
  end

  ---@param id integer
  ---@param ... any
  ---@return any ...
  local function values(id, ...)
    value(id, (...))
    store(record, -id, setmetatable(pack(...), getmetatable(objects)))
    return ...
  end

  ---@param id integer
  ---@param capture function
  local function cell(id, capture)
    record[id], record[-id] = capture, nil
  end

  ---Something with a finalizer must go when its block ends, so it waits under the negated id in case it lives on.
  ---@param id integer
  local function release(id)
    local capture = record[id]
    local held = capture and select(2, getupvalue(capture, 1))
    local metatable = IS_OBJECT[type(held)] and getmetatable(held)
    if metatable and rawget(metatable, "__gc") ~= nil then
      record[-id], objects[-id] = objects, held
      setupvalue(capture, 1, nil)
    end
  end

  return start, value, values, cell, release
end
