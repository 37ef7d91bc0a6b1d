// This template lays out the blocks that pdf.py describes.
#set page(paper: "a4", margin: 2.2cm, numbering: "1")
#set text(size: 10.5pt)
#show heading: set block(above: 1.4em, below: 0.8em)

// Returns the length of the longest cell in a table's column, up to the length at which cells wrap.
#let column-length(part, j) = {
  let lengths = (part.header, ..part.rows).map(row => row.at(j, default: "").len())
  calc.min(calc.max(..lengths), 36)
}

// Draws a table with APA's rules, in the largest font from 6 to 9.5 points at which it fits the page.
#let ruled(part) = {
  let count = part.left.len()
  let characters = range(count).map(j => column-length(part, j)).sum()
  // The page has 470 points, a column's padding takes 8, and a character is about half as wide as the font's size.
  let fitting-size = (470 - 8 * count) / (0.5 * calc.max(characters, 1))
  set text(size: calc.max(calc.min(9.5, fitting-size), 6) * 1pt)
  table(
    columns: count,
    align: part.left.map(flag => if flag { left } else { right }),
    stroke: none,
    inset: (x: 4pt, y: 3pt),
    table.hline(),
    ..if part.header.len() > 0 { (table.header(..part.header), table.hline(stroke: 0.5pt)) },
    ..part.rows.flatten(),
    table.hline(),
  )
}

#for part in json("blocks.json") {
  if part.kind == "heading" {
    if part.level == 0 { block(sticky: true, strong(part.text)) } else { heading(level: part.level, part.text) }
  } else if part.kind == "paragraph" {
    par(part.text)
  } else if part.kind == "code" {
    raw(part.text, block: true)
  } else if part.kind == "picture" {
    block(breakable: false, {
      image(part.file, width: calc.min(part.width * 1in, 16.6cm))
      text(size: 9pt, emph(part.text))
    })
  } else {
    block(breakable: part.rows.len() > 30, spacing: 1.4em, {
      set block(spacing: 0.6em)
      if part.text != "" { block(emph(part.text)) }
      ruled(part)
      block(text(size: 8.5pt, part.notes.join("\n", default: "")))
    })
  }
}
