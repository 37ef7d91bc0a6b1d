// Lays out the blocks that pdf.py describes.
#set page(paper: "a4", margin: 2.2cm, numbering: "1")
#set text(size: 10.5pt)
#show heading: set block(above: 1.4em, below: 0.8em)

#let ruled(part) = {
  let characters = range(part.left.len()).map(j => calc.min(calc.max(..(part.header, ..part.rows).map(row => row.at(j, default: "").len())), 36)).sum()
  set text(size: calc.max(calc.min(9.5, (470 - 8 * part.left.len()) / (0.5 * calc.max(characters, 1))), 6) * 1pt)
  table(
    columns: part.left.len(),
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
