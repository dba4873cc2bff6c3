// Put each name beside its point, where it covers no other name, point or line. A name with no
// such place is hidden until a zoom makes room. The names on the Pareto front choose first.
requestAnimationFrame(() => {
  const view = Bokeh.index.find_one(plot)
  if (!view) return
  const {x_scale, y_scale, bbox} = view.frame
  const {x, y, label, weight, on_front} = source.data
  const pen = document.createElement("canvas").getContext("2d")
  const places = label.map((_, i) => [x_scale.compute(x[i]), y_scale.compute(y[i])])
  const taken = places.map(([x, y]) => ({left: x - 5, right: x + 5, top: y - 5, bottom: y + 5}))
  // The front is a staircase. Only its level parts would strike a name through.
  const front = places.filter((_, i) => on_front[i]).sort((a, b) => a[0] - b[0])
  front.slice(1).forEach(([right], i) => taken.push({left: front[i][0], right, top: front[i][1], bottom: front[i][1]}))
  const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom
  const isInside = (box) =>
    box.left >= bbox.left && box.right <= bbox.right && box.top >= bbox.top && box.bottom <= bbox.bottom

  const shown = label.map(() => ""), dx = label.map(() => 0), dy = label.map(() => 0)
  for (const i of [...label.keys()].sort((a, b) => on_front[b] - on_front[a])) {
    pen.font = `${weight[i]} 12px ${font}`
    const width = pen.measureText(label[i]).width, [x, y] = places[i]
    const left = -8 - width, middle = -width / 2
    const offsets = [[8, 0], [left, 0], [middle, -13], [middle, 13], [6, -10], [left, -10], [6, 10], [left, 10]]
    for (const [across, down] of offsets) {
      const box = {left: x + across, right: x + across + width, top: y + down - 7, bottom: y + down + 7}
      if (isInside(box) && !taken.some((other) => overlap(box, other))) {
        taken.push(box)
        shown[i] = label[i], dx[i] = across, dy[i] = down
        break
      }
    }
  }
  // Changed in place, so that the server is not told.
  Object.assign(source.data, {shown, dx, dy})
  source.change.emit()
})
