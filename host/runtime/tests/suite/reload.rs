//! The rules of `docs/reload.md`.

use crate::rig::{Rig, rounds};

#[test]
fn the_rules_hold() {
    Rig::new().cases("cases.lua", include_str!("../reload/cases.lua"));
}

#[test]
fn the_rules_hold_for_modules_as_people_write_them() {
    Rig::new().cases("edits.lua", include_str!("../reload/edits.lua"));
}

#[test]
fn a_change_of_form_keeps_state_and_identity() {
    Rig::new().cases("refactors.lua", include_str!("../reload/refactors.lua"));
}

/// Every version changes bodies, constants, fields, items and line numbers, and adds and deletes a definition.
fn version(number: usize) -> String {
    let (padding, odd) = ("\n".repeat(number % 7), number % 2);
    format!(
        "{padding}local M = {{ frames = 0, tuning = {{ {number}, {{ x = {number} }} }} }}
        local STEP = {number}
        local DOUBLE = STEP * 2
        local function helper() return {{ {number} }} end
        function M.extra_{odd}() return {number} end
        function M.counter()
          local calls = 0
          return function() calls = calls + 1 return calls, {number} end
        end
        function M.worker()
          local turns, held = 0, helper
          while true do
            turns = turns + 1
            coroutine.yield(turns, held()[1], 'made by {number}')
          end
        end
        function M.frame() M.frames = M.frames + 1 return DOUBLE + M.tuning[2].x - M.tuning[1] - STEP end
        return M"
    )
}

/// Reloads at every frame, and returns Lua's memory after a tenth of them and at the end.
fn reload_every_frame(mode: &str, frames: usize) -> (f64, f64) {
    let rig = Rig::new();
    rig.run(&format!("collectgarbage('{mode}')"));
    rig.load("m", &version(0));
    rig.load(
        "driver",
        "local ring, lasting = {}, { m.counter(), coroutine.wrap(m.worker), born = 1 }
        local function check(entry, frame)
          local calls, body = entry[1]()
          local turns, helped = entry[2]()
          assert(calls == frame - entry.born + 1 and turns == calls and body == frame and helped == frame)
        end
        return { frame = function(frame)
          ring[frame % 8 + 1] = { m.counter(), coroutine.wrap(m.worker), born = frame }
          for _, entry in pairs(ring) do check(entry, frame) end
          check(lasting, frame)
          assert(m.frame() == frame and m.frames == frame and m['extra_' .. frame % 2]() == frame)
          collectgarbage('step', 1)
        end }",
    );
    let frame = rig.runtime.site::<(usize,), ()>("driver", "frame").unwrap();
    let memory = || rig.eval::<f64>("collectgarbage() collectgarbage() return collectgarbage('count')");
    let mut early = 0.0;
    for number in 1..=frames {
        rig.folder.write("m.lua", version(number));
        assert_eq!(rig.runtime.reload("m").unwrap().skipped, []);
        frame.call((number,)).unwrap_or_else(|error| panic!("frame {number}: {error}"));
        if number == frames / 10 {
            early = memory();
        }
    }
    (early, memory())
}

fn assert_flat((early, late): (f64, f64)) {
    assert!(late < early * 1.1, "Lua's memory grew from {early} KB to {late} KB");
}

#[test]
fn ten_thousand_reloads_leave_the_incremental_heap_flat() {
    assert_flat(reload_every_frame("incremental", rounds(10_000)));
}

#[test]
fn ten_thousand_reloads_leave_the_generational_heap_flat() {
    assert_flat(reload_every_frame("generational", rounds(10_000)));
}
