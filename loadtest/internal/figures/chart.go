package figures

import (
	"bytes"
	"fmt"
	"strings"
)

// The chart has a background of its own, since a page's theme may differ from the system's.
const chartStyle = `
text { font: 13px system-ui, sans-serif; fill: #1f2328 }
.title { font-size: 15px; font-weight: 600 }
.strong { font-weight: 600 }
.quiet { fill: #59636e }
.paper { fill: #fff }
.gateway { fill: #0969da }
.forward { fill: #59636e }
.stock { fill: #afb8c1 }
@media (prefers-color-scheme: dark) {
  text { fill: #f0f6fc }
  .quiet { fill: #9198a1 }
  .paper { fill: #0d1117 }
  .gateway { fill: #4493f8 }
  .forward { fill: #b7bdc8 }
  .stock { fill: #4d5560 }
}
`

const (
	chartWidth, margin      = 720, 16
	barsLeft, longestBar    = 206, 380
	barHeight, barPitch     = 16, 22
	panelGap, titleBaseline = 34, 28
)

var chartBars = []struct{ server, label string }{
	{"forward", "Forward, unchecked"},
	{"gateway-json", "Schemagate, JSON Schema"},
	{"gateway-avro", "Schemagate, Avro"},
	{"gateway-protobuf", "Schemagate, Protobuf"},
	{"stock-json", "Stock JSON Schema"},
	{"stock-avro", "Stock Avro"},
	{"stock-protobuf", "Stock Protobuf"},
}

// chart draws CPU per record in SVG, with a panel and a scale for each size of request.
func (r *Report) chart() []byte {
	const title = "Server CPU time per record, and its ratio to forwarding (less is better)"
	var panels bytes.Buffer
	bottom := r.drawPanel(&panels, titleBaseline, "single", "1 record a request")
	bottom = r.drawPanel(&panels, bottom, "batch", "100 records a request")
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" role="img">
<title>%[3]s</title>
<style>%[4]s</style>
<rect class="paper" width="100%%" height="100%%" rx="6"/>
<text class="title" x="%[5]d" y="%[6]d">%[3]s</text>
%[7]s</svg>
`, chartWidth, bottom+margin+4, title, chartStyle, margin, titleBaseline, &panels)
}

// drawPanel takes the baseline of the text above it, and returns that of its own last line.
func (r *Report) drawPanel(svg *bytes.Buffer, y int, scenario, heading string) int {
	var longest float64
	for _, bar := range chartBars {
		row, _ := r.Find(scenario + "/" + bar.server)
		longest = max(longest, row.CPUMicros)
	}
	if longest == 0 {
		return y
	}
	y += panelGap
	fmt.Fprintf(svg, `<text class="strong" x="%d" y="%d">%s</text>`+"\n", margin, y, heading)
	for _, bar := range chartBars {
		row, found := r.Find(scenario + "/" + bar.server)
		if !found {
			continue
		}
		y += barPitch
		class, _, _ := strings.Cut(bar.server, "-")
		length, ratio := longestBar*row.CPUMicros/longest, ""
		if times := r.againstForward(row); times > 0 && bar.server != "forward" {
			ratio = fmt.Sprintf(`<tspan class="quiet" dx="8">%s ×</tspan>`, rounded(times))
		}
		fmt.Fprintf(svg, `<text x="%d" y="%d" text-anchor="end">%s</text>`, barsLeft-8, y, bar.label)
		fmt.Fprintf(svg, `<rect class="%s" x="%d" y="%d" width="%.1f" height="%d" rx="2"/>`, class, barsLeft, y-barHeight+3, length, barHeight)
		fmt.Fprintf(svg, `<text x="%.1f" y="%d">%s µs%s</text>`+"\n", barsLeft+length+6, y, rounded(row.CPUMicros), ratio)
	}
	return y
}
