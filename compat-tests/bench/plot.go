package main

import (
	"bytes"
	"fmt"
	"math"
	"slices"
)

// panel is the RM's cost against one dimension.
type panel struct {
	name  string
	work  string // what grows with it, if anything
	sizes []int
	costs []float64 // in milliseconds of CPU time a second
}

const (
	panelWidth, panelHeight          = 300, 280
	plotLeft, plotTop                = 50, 50
	plotWidth, plotHeight, plotTicks = 220, 170, 4
)

// plot draws the panels side by side as SVG. Their axes are linear and start at zero, so
// that cost in proportion to the work is a straight line.
func plot(panels []panel) []byte {
	var highest float64
	for _, p := range panels {
		highest = max(highest, slices.Max(p.costs))
	}
	const round = 10 * plotTicks
	top := round * math.Ceil(highest/round)
	var svg bytes.Buffer
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="12" text-anchor="middle">
<rect width="100%%" height="100%%" fill="white"/>
<text x="50%%" y="22" font-size="14">ResourceManager CPU time, in ms a second, at 2,000 grants a second</text>
`, panelWidth*len(panels), panelHeight)
	for i, p := range panels {
		fmt.Fprintf(&svg, "<g transform=\"translate(%d %d)\">\n", i*panelWidth+plotLeft, plotTop)
		p.draw(&svg, top)
		svg.WriteString("</g>\n")
	}
	svg.WriteString("</svg>\n")
	return svg.Bytes()
}

func (p panel) draw(svg *bytes.Buffer, top float64) {
	right := slices.Max(p.sizes)
	for tick := range plotTicks + 1 {
		y := plotHeight - tick*plotHeight/plotTicks
		fmt.Fprintf(svg, `<path d="M0 %dh%d" stroke="#ddd"/><text x="-6" y="%d" text-anchor="end">%.0f</text><text x="%d" y="%d">%d</text>`+"\n",
			y, plotWidth, y+4, top*float64(tick)/plotTicks, tick*plotWidth/plotTicks, plotHeight+18, right*tick/plotTicks)
	}
	label := p.name
	if p.work != "" {
		label += ", and so " + p.work
	}
	fmt.Fprintf(svg, `<text x="%d" y="%d">%s</text>`+"\n", plotWidth/2, plotHeight+40, label)
	var line bytes.Buffer
	for i, size := range p.sizes {
		x, y := float64(size*plotWidth)/float64(right), plotHeight*(1-p.costs[i]/top)
		fmt.Fprintf(&line, "%.1f,%.1f ", x, y)
		fmt.Fprintf(svg, `<circle cx="%.1f" cy="%.1f" r="3" fill="#1f5fa8"/><text x="%.1f" y="%.1f" fill="#1f5fa8">%.0f</text>`+"\n", x, y, x+4, y-8, p.costs[i])
	}
	fmt.Fprintf(svg, `<polyline points="%s" fill="none" stroke="#1f5fa8" stroke-width="2"/>`+"\n", bytes.TrimSpace(line.Bytes()))
}
