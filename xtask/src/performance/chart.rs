//! Draws the ratios of Kokkos's time to Granum's as an SVG bar chart on a logarithmic scale. Each
//! bar starts at 1, and points left if Granum is slower.

use std::fmt::Write;

use anyhow::Result;

/// The height of a row, in pixels.
const ROW: usize = 22;
/// The x coordinates of the ends of the axis. The names of the rows are to the left of the axis.
const LEFT: f64 = 170.0;
const RIGHT: f64 = 630.0;

pub(super) fn draw(ratios: &[(&str, f64)]) -> Result<String> {
    // The axis starts and ends at powers of two, and covers at least the range from 1 to 2.
    let powers = || ratios.iter().map(|(_, ratio)| ratio.log2());
    let lowest = powers().fold(0.0, f64::min).floor();
    let highest = powers().fold(1.0, f64::max).ceil();
    let place = |ratio: f64| LEFT + (RIGHT - LEFT) * (ratio.log2() - lowest) / (highest - lowest);
    let bottom = 34 + ROW * ratios.len();

    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='700' height='{}' font-family='sans-serif' font-size='13'>\n",
        bottom + 26
    );
    svg += "<rect width='100%' height='100%' fill='white'/>\n";
    writeln!(
        svg,
        "<text x='{LEFT}' y='20' font-weight='bold'>Application kernels: times as fast as Kokkos, on an H100</text>"
    )?;
    for ratio in (lowest as i32..=highest as i32).map(|power| 2f64.powi(power)) {
        let x = place(ratio);
        writeln!(svg, "<path d='M{x:.1} 30V{bottom}' stroke='#ccc'/>")?;
        writeln!(svg, "<text x='{x:.1}' y='{}' text-anchor='middle'>{ratio}</text>", bottom + 16)?;
    }
    let start = place(1.0);
    for (position, &(row, ratio)) in ratios.iter().enumerate() {
        let y = 44 + ROW * position;
        let end = place(ratio);
        let colour = if ratio < 1.0 { "#c05621" } else { "#2b6cb0" };
        writeln!(svg, "<text x='{}' y='{}' text-anchor='end'>{row}</text>", LEFT - 12.0, y + 4)?;
        writeln!(svg, "<path d='M{start:.1} {y}H{end:.1}' stroke='{colour}' stroke-width='14'/>")?;
        writeln!(svg, "<text x='{:.1}' y='{}'>{ratio:.2}</text>", end.max(start) + 6.0, y + 4)?;
    }
    Ok(svg + "</svg>\n")
}

#[cfg(test)]
mod tests {
    use super::draw;

    #[test]
    fn the_axis_covers_losses_and_wins() {
        // The axis spans four doublings in 460 pixels, so the ratio 1 is at 170 + 2 * 115.
        let svg = draw(&[("loss", 0.25), ("win", 4.0)]).unwrap();
        assert!(svg.contains("M400.0 44H170.0"), "{svg}");
        assert!(svg.contains("M400.0 66H630.0"), "{svg}");
        assert!(svg.contains(">0.5</text>"), "{svg}");
    }
}
