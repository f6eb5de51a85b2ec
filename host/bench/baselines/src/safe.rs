//! The benchmark's API on mlua's safe API.

use mlua::{BorrowedStr, Function, Lua, Result, Table, UserData, UserDataFields, UserDataMethods, UserDataRef};

struct Vec3 {
    x: f32,
    y: f32,
    z: f32,
}

impl UserData for Vec3 {
    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_meta_method("__add", |_, a, b: UserDataRef<Self>| {
            Ok(Self { x: a.x + b.x, y: a.y + b.y, z: a.z + b.z })
        });
    }
}

#[derive(Default)]
struct Body {
    position: f64,
    speed: f64,
    hits: i64,
}

impl UserData for Body {
    fn add_fields<F: UserDataFields<Self>>(fields: &mut F) {
        macro_rules! expose {
            ($($field:ident)*) => {$(
                fields.add_field_method_get(stringify!($field), |_, body| Ok(body.$field));
                fields.add_field_method_set(stringify!($field), |_, body, value| {
                    body.$field = value;
                    Ok(())
                });
            )*};
        }
        expose!(position speed hits);
    }

    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_method_mut("hit", |_, body, count: i64| {
            body.hits += count;
            Ok(body.hits)
        });
        methods.add_method_mut("step", |_, body, dt: f64| {
            body.position += body.speed * dt;
            Ok(())
        });
    }
}

#[derive(Default)]
struct Player {
    body: Body,
    score: i64,
}

impl UserData for Player {
    fn add_fields<F: UserDataFields<Self>>(fields: &mut F) {
        fields.add_field_method_get("score", |_, player| Ok(player.score));
    }

    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_method_mut("hit", |_, player, count: i64| {
            player.body.hits += count;
            Ok(player.body.hits)
        });
    }
}

/// Returns the table of workloads.
pub fn open(lua: &Lua, workloads: &str) -> Result<Table> {
    type Pair = (UserDataRef<Vec3>, UserDataRef<Vec3>);
    let cross = |(a, b): Pair| Vec3 { x: a.y * b.z - a.z * b.y, y: a.z * b.x - a.x * b.z, z: a.x * b.y - a.y * b.x };
    let api = lua.create_table_from([
        ("add", lua.create_function(|_, (a, b): (i32, i32)| Ok(a.wrapping_add(b)))?),
        ("Vec3", lua.create_function(|_, (x, y, z)| Ok(Vec3 { x, y, z }))?),
        ("dot", lua.create_function(|_, (a, b): Pair| Ok(a.x * b.x + a.y * b.y + a.z * b.z))?),
        ("cross", lua.create_function(move |_, pair| Ok(cross(pair)))?),
        (
            "size",
            lua.create_function(|_, of: mlua::Either<f64, UserDataRef<Vec3>>| {
                Ok(match of {
                    mlua::Either::Left(number) => number.abs(),
                    mlua::Either::Right(of) => (of.x + of.y + of.z).into(),
                })
            })?,
        ),
        (
            "sum",
            lua.create_function(|_, (a, b, c, d, e, f): (f64, f64, f64, f64, f64, f64)| Ok(a + b + c + d + e + f))?,
        ),
        ("length", lua.create_function(|_, text: BorrowedStr| Ok(text.len()))?),
        ("name", lua.create_function(|_, ()| Ok("player_spawn_point"))?),
        ("Body", lua.create_function(|_, ()| Ok(Body::default()))?),
        ("Player", lua.create_function(|_, ()| Ok(Player::default()))?),
        ("apply", lua.create_function(|_, (function, number): (Function, i64)| function.call::<i64>(number))?),
    ])?;
    lua.register_module("bench", api)?;
    lua.load(workloads).eval()
}

pub fn run(workloads: &Table, workload: &str, count: i64) -> Result<()> {
    let function: Function = workloads.get(workload)?;
    if workload != "callback" {
        return function.call(count);
    }
    assert_eq!((0..count).try_fold(0, |sum: i64, _| function.call((sum, 1)))?, count);
    Ok(())
}
