//! Generates the functions that `language::long` tests, each with `#[device]` and as plain Rust.

/// Returns the source of the functions `device_NAME` and `plain_NAME`, which each map a `u64` to a
/// `u64`.
pub(crate) fn source() -> String {
    let bodies = [
        ("sum", sum()),
        ("conditions", conditions()),
        ("methods", methods()),
        ("statements", statements()),
        ("matching", matching()),
        ("else_if", else_if()),
    ];
    let mut source = String::new();
    for (name, body) in bodies {
        source += &both_forms(name, "#[inline(never)]", &body);
    }
    // These functions have no `inline` attribute, so that the macro decides which are inlined.
    source += &both_forms("tree_0", "", "x * x % 1009");
    for level in 1..=10 {
        let next = format!("FORM_tree_{}", level - 1);
        let body = format!("({next}(x) + {next}(x + 1) * {next}(x + {level})) % 1009");
        source += &both_forms(&format!("tree_{level}"), "", &body);
    }
    source
}

fn both_forms(name: &str, attribute: &str, body: &str) -> String {
    let [device, plain] = ["device", "plain"].map(|form| {
        format!("pub(super) fn {form}_{name}(x: u64) -> u64 {{ {} }}\n", body.replace("FORM", form))
    });
    format!("#[device]\n{attribute}\n{device}{plain}")
}

fn repeated(count: u64, line: impl Fn(u64) -> String) -> String {
    (1..=count).map(|k| line(k) + "\n").collect()
}

/// Returns a sum of a thousand terms, some of which change a variable that later terms read.
fn sum() -> String {
    let term = |k| match k % 100 {
        0 => "+ { step += x; step }".to_owned(),
        50 => "- step".to_owned(),
        _ => format!("+ {k}"),
    };
    format!("let mut step = 1; x {}", repeated(999, term))
}

/// Returns chains of `&&` and `||` that count how many of their operands were evaluated.
fn conditions() -> String {
    let chain = |operator: &str, test: &str| {
        repeated(60, |k| format!("{operator} {{ count += 1; x {test} {} }}", 5 * k))
    };
    format!(
        "let mut count = 0;
        let any = x == 0 {};
        if x != 1 {} && let Some(less) = x.checked_sub(200) && less > 3 {{ count += 1000 * less; }}
        2 * count + any as u64",
        chain("||", "=="),
        chain("&&", "!="),
    )
}

fn methods() -> String {
    let link = |k| match k % 3 {
        0 => format!(".wrapping_mul({})", 2 * k + 1),
        1 => ".overflowing_add(x).0".to_owned(),
        _ => format!(".rotate_left({})", k % 64),
    };
    format!("x {}", repeated(1000, link))
}

/// Returns a body so long that the macro divides it into several sections. Every kind of name and
/// jump crosses a boundary between sections.
fn statements() -> String {
    let line = |k| match k % 4 {
        0 => format!("let hidden = (hidden * 3 + first + {k}) % 1009;"),
        1 => format!("table[{}] += hidden;", k % 3),
        2 => format!("let (_, own_{k}) = (x, table[1] % 7);"),
        _ => format!("if x + own_{} == {k} {{ return hidden + LATE; }}", k - 1),
    };
    let run = repeated(200, line);
    format!(
        "let first = x + 1; let hidden = x; let mut table = [0; 3]; let late;
        {run}
        late = own_2;
        let scaled = |value: u64| value * hidden + first;
        const LATE: u64 = 5;
        {run}
        scaled(late) + table[0] + table[2] + own_6 + hidden"
    )
}

fn matching() -> String {
    let arm = |k| match k % 50 {
        0 => format!("{k} => return {k} + x,"),
        _ => format!("{k} => {},", k * k),
    };
    format!("let value = match x {{ {} other => other / 2 }}; value + 1", repeated(300, arm))
}

fn else_if() -> String {
    format!("{} {{ x }}", repeated(300, |k| format!("if x < {k} {{ {} }} else", k * k)))
}
