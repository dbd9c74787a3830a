// SPDX-License-Identifier: GPL-2.0-or-later
// Line and bar plots as SVG, to stand inside a page.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cairn::schedule {

struct Tick {
    /// From 0 at the axis's start to 1 at its end.
    double place = 0;
    std::string label;
};

struct Plot {
    std::string x_title;
    std::string y_title;
    /// Of equal lengths, and none below 0. The values of each are spread evenly over the x axis.
    std::vector<std::vector<double>> series;
};

/// Round values from 0 up to `most`, which lies at the axis's end.
std::vector<Tick> ticks_up_to(double most);

std::string line_plot(const Plot& plot, const std::vector<Tick>& x_ticks);

/// Each series has a value for each group.
std::string bar_plot(const Plot& plot, const std::vector<std::string>& groups);

/// That of the series at this place.
std::string_view colour_of(std::size_t series);

}  // namespace cairn::schedule
