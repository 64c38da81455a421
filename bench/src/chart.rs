//! The README's chart: panels of paired bars, as SVG.

/// The name and colour of each bar in a pair.
const TOOLS: [(&str, &str); 2] = [("opt -passes=instcombine", "#9aa4b1"), ("castopt", "#d9480f")];

const LEFT: usize = 110;
const TOP: usize = 40;
const PANEL_WIDTH: usize = 235;
const LONGEST_BAR: f64 = 175.0;
const BAR_HEIGHT: usize = 15;
const ROW_HEIGHT: usize = 44;

/// One program's figures: for each panel, opt's and castopt's.
pub struct Row<const PANELS: usize> {
    pub name: String,
    pub bars: [[f64; 2]; PANELS],
}

fn text(x: usize, y: usize, attributes: &str, words: &str) -> String {
    let words = words.replace('&', "&amp;").replace('<', "&lt;");
    format!("<text x=\"{x}\" y=\"{y}\"{attributes}>{words}</text>\n")
}

/// A bar with its label after it.
fn bar(x: usize, y: usize, length: usize, colour: &str, label: &str) -> String {
    let size = format!("width=\"{length}\" height=\"{}\"", BAR_HEIGHT - 1);
    let label = text(x + length + 5, y + BAR_HEIGHT - 4, " font-size=\"12\"", label);
    format!("<rect x=\"{x}\" y=\"{y}\" {size} fill=\"{colour}\"/>\n{label}")
}

/// The chart, with one panel for each title. Each panel has one linear scale, from zero.
pub fn svg<const PANELS: usize>(titles: [&str; PANELS], rows: &[Row<PANELS>]) -> String {
    let row_top = |index| TOP + index * ROW_HEIGHT;
    let panel_left = |index| LEFT + index * PANEL_WIDTH;
    let mut body = String::new();
    for (index, row) in rows.iter().enumerate() {
        body += &text(LEFT - 10, row_top(index) + 19, " text-anchor=\"end\"", &row.name);
    }
    for (panel, title) in titles.into_iter().enumerate() {
        body += &text(panel_left(panel), TOP - 14, " font-weight=\"bold\"", title);
        let largest = rows.iter().flat_map(|row| row.bars[panel]).fold(0.0, f64::max);
        for (index, row) in rows.iter().enumerate() {
            for (tool, figure) in row.bars[panel].into_iter().enumerate() {
                let length = (figure / largest * LONGEST_BAR).ceil() as usize;
                let (y, label) = (row_top(index) + tool * BAR_HEIGHT, format!("{figure:.0}"));
                body += &bar(panel_left(panel), y, length, TOOLS[tool].1, &label);
            }
        }
    }
    for (tool, (name, colour)) in TOOLS.into_iter().enumerate() {
        body += &bar(panel_left(tool), row_top(rows.len()), BAR_HEIGHT, colour, name);
    }
    let (width, height) = (panel_left(PANELS), row_top(rows.len()) + 2 * BAR_HEIGHT);
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
         viewBox=\"0 0 {width} {height}\" font-family=\"sans-serif\" font-size=\"13\" fill=\"#212529\">\n\
         <rect width=\"100%\" height=\"100%\" rx=\"6\" fill=\"white\"/>\n{body}</svg>\n"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bars_are_in_proportion_and_names_stay_text() {
        let chart = svg(["Time"], &[Row { name: "a<b".to_owned(), bars: [[50.0, 10.0]] }]);
        for part in ["width=\"175\"", "width=\"35\"", ">a&lt;b<"] {
            assert!(chart.contains(part), "no {part} in {chart}");
        }
    }
}
