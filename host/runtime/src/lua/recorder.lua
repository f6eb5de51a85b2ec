-- Makes the functions that a module's instrumented text calls as it runs.
--
-- They fill the module's `record` table. By id it holds `true` for a statement that has started, the value of an
-- expression, or a function that captures a top-level local. The table stands for nil in itself. Under the negated
-- id are all the results of an expression that gives several, and under 0 is the statement that started last.
local pack, rawset = table.pack, rawset

---@param record table
---@param store? fun(table: table, key: integer, value: any) How to write to it: a reload logs each write.
---@return fun(id: integer) start
---@return fun(id: integer, value: any): any value
---@return fun(id: integer, ...: any): ... values
return function(record, store)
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
    store(record, -id, pack(...))
    return ...
  end

  return start, value, values
end
