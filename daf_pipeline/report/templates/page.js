// Unpacks Plotly, then draws each chart from the JSON that follows it.
(async () => {
  const packed = Uint8Array.from(atob(document.getElementById("plotly").textContent), (char) => char.charCodeAt(0));
  const library = document.createElement("script");
  library.textContent = await new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
  document.head.append(library);

  const axis = { automargin: true, gridcolor: "#edf0f3", zeroline: false, zerolinecolor: "#c5ccd6", ticklabelstandoff: 4, title: { standoff: 8 } };
  const template = {
    layout: {
      font: { family: "system-ui, sans-serif", size: 12, color: "#5b6675" },
      margin: { l: 10, r: 10, t: 10, b: 10 },
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
      hovermode: "closest",
      hoverlabel: { bgcolor: "#1c2430", bordercolor: "#1c2430", font: { color: "#fff" }, align: "left" },
      // On a touch screen, dragging has to scroll the page.
      dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
      xaxis: { ...axis, showgrid: false },
      yaxis: axis,
    },
  };
  for (const chart of document.querySelectorAll(".chart")) {
    const { data, layout } = JSON.parse(chart.nextElementSibling.textContent);
    await Plotly.newPlot(chart, data, { ...layout, template }, { displayModeBar: false, responsive: true });
  }
  document.body.dataset.drawn = "true";
})();
