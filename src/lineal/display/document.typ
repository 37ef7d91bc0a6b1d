// This template lays out the blocks that pdf.py describes.
#set page(paper: "a4", margin: (x: (21cm - 468pt) / 2, y: 2.4cm), numbering: "1")
#set text(size: 11pt, number-width: "tabular", hyphenate: false)
#show heading: set block(above: 1.6em, below: 0.9em)
#show heading: set text(size: 12pt)
#show heading.where(level: 1): it => align(center, text(size: 14pt, it))

#let fonts = (italic: it => text(style: "italic", it), bold: strong, subscript: sub, superscript: super)
#let set-runs(runs) = for (words, font) in runs { fonts.at(font, default: it => it)(words) }

// Puts the number and the title above a table or a figure, and its notes below.
#let captioned(part, body, breakable: false) = block(breakable: breakable, spacing: 1.8em, {
  set block(spacing: 0.8em)
  if part.number != "" { block(sticky: true, strong(part.number)) }
  if part.title.len() > 0 { block(sticky: true, text(style: "italic", set-runs(part.title))) }
  body
  for note in part.notes { block(text(size: 9.5pt, set-runs(note))) }
})

#let body-cell(part, j, i) = {
  let column = part.columns.at(j)
  let words = set-runs(column.cells.at(i))
  if column.align == "point" {
    // Boxes of one width, each with its number on the right, are centred in the column.
    box(width: column.ems * 1.05em, align(right, box(words) + h(column.padding.at(i) * 1em)))
  } else if j == 0 and i in part.indented {
    pad(left: 1em, words)
  } else {
    words
  }
}

#let spanner-cell(spanner) = {
  let rule = if spanner.runs.len() > 0 { 0.5pt }
  let words = block(width: 100%, inset: (bottom: 4pt), stroke: (bottom: rule), set-runs(spanner.runs))
  table.cell(colspan: spanner.count, align: center + bottom, words)
}

// Draws a table with APA's rules.
#let ruled(part) = {
  set text(size: part.size * 1pt)
  let rows(start, stop) = range(start, stop).map(i => range(part.columns.len()).map(j => body-cell(part, j, i)))
  let n-body-rows = part.n_rows - part.n_footer_rows
  let headings = part.columns.map(column => table.cell(align(bottom, set-runs(column.heading))))
  table(
    columns: part.widths.map(width => width * 1pt),
    align: part.columns.map(column => if column.align == "left" { left } else { center }),
    stroke: none,
    inset: (x: 4pt, y: 3.5pt),
    table.hline(stroke: 0.7pt),
    ..if part.has_header {
      (table.header(..part.spanners.map(spanner-cell), ..headings, table.hline(stroke: 0.5pt)),)
    },
    ..rows(0, n-body-rows).flatten(),
    ..if part.n_footer_rows > 0 { (table.hline(stroke: 0.5pt),) },
    ..rows(n-body-rows, part.n_rows).flatten(),
    table.hline(stroke: 0.7pt),
  )
}

#for part in json("blocks.json") {
  if part.kind == "heading" {
    heading(level: part.level, set-runs(part.runs))
  } else if part.kind == "paragraph" {
    par(set-runs(part.runs))
  } else if part.kind == "code" {
    raw(part.text, block: true)
  } else if part.kind == "picture" {
    captioned(part, image(part.file, width: part.width * 1in))
  } else if part.landscape {
    page(flipped: true, captioned(part, ruled(part), breakable: true))
  } else {
    captioned(part, ruled(part), breakable: part.n_rows > 30)
  }
}
