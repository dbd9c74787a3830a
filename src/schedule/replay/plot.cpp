// SPDX-License-Identifier: GPL-2.0-or-later
#include "schedule/replay/plot.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "common/encoding.hpp"

namespace cairn::schedule {
namespace {

constexpr double left = 70;
constexpr double top = 12;
constexpr double width = 810;
constexpr double height = 220;
constexpr double bottom = top + height;

/// 1, 2 or 5 times a power of ten, such that at most six steps reach `most`.
double step_for(double most) {
    const double power = std::pow(10, std::floor(std::log10(most / 6)));
    for (const double factor : {1, 2, 5}) {
        if (6 * factor * power >= most) {
            return factor * power;
        }
    }
    return 10 * power;
}

/// The value at the top of the y axis.
double ceiling_of(const Plot& plot) {
    double most = 0;
    for (const auto& series : plot.series) {
        for (const double value : series) {
            most = std::max(most, value);
        }
    }
    return most > 0 ? std::ceil(most / step_for(most) - 1e-6) * step_for(most) : 1;
}

std::string label(double x, double y, std::string_view anchor, std::string_view text) {
    return fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}'>{}</text>\n", x, y, anchor,
                       escape_markup(text));
}

std::string framed(const Plot& plot, const std::vector<Tick>& x_ticks, std::string_view marks) {
    std::string svg = fmt::format(
        "<svg viewBox='0 0 900 285' role='img' aria-label='{}' font-family='sans-serif' "
        "font-size='13' fill='#333'>\n",
        escape_markup(plot.y_title + ", by " + plot.x_title));
    for (const Tick& tick : ticks_up_to(ceiling_of(plot))) {
        const double y = bottom - tick.place * height;
        svg += fmt::format("<path d='M{} {:.1f}h{}' stroke='#ddd'/>", left, y, width);
        svg += label(left - 8, y + 4, "end", tick.label);
    }
    for (const Tick& tick : x_ticks) {
        const double x = left + tick.place * width;
        svg += fmt::format("<path d='M{:.1f} {}v5' stroke='#888'/>", x, bottom);
        svg += label(x, bottom + 20, "middle", tick.label);
    }
    return fmt::format("{}{}<g transform='rotate(-90)'>{}</g>\n{}</svg>\n", svg,
                       label(left + width / 2, bottom + 44, "middle", plot.x_title),
                       label(-top - height / 2, 14, "middle", plot.y_title), marks);
}

}  // namespace

std::vector<Tick> ticks_up_to(double most) {
    std::vector<Tick> ticks{{0, "0"}};
    const double step = most > 0 ? step_for(most) : 1;
    for (int count = 1; count * step <= most * (1 + 1e-9); ++count) {
        ticks.push_back({count * step / most, fmt::format("{:g}", count * step)});
    }
    return ticks;
}

std::string line_plot(const Plot& plot, const std::vector<Tick>& x_ticks) {
    const double scale = height / ceiling_of(plot);
    std::string marks;
    for (std::size_t each = 0; each < plot.series.size(); ++each) {
        const double step =
            width / std::max(1.0, static_cast<double>(plot.series[each].size()) - 1);
        marks += fmt::format("<polyline fill='none' stroke='{}' stroke-width='1.6' points='",
                             colour_of(each));
        for (int place = 0; const double value : plot.series[each]) {
            marks += fmt::format("{:.1f},{:.1f} ", left + place++ * step, bottom - value * scale);
        }
        marks += "'/>\n";
    }
    return framed(plot, x_ticks, marks);
}

std::string bar_plot(const Plot& plot, const std::vector<std::string>& groups) {
    const double scale = height / ceiling_of(plot);
    const double share = 1 / static_cast<double>(groups.size());
    const auto bars = static_cast<double>(plot.series.size());
    const double thickness = std::min(40.0, 0.8 * share * width / bars);
    std::vector<Tick> ticks;
    std::string marks;
    for (std::size_t group = 0; group < groups.size(); ++group) {
        ticks.push_back({(static_cast<double>(group) + 0.5) * share, groups[group]});
        double x = left + ticks.back().place * width - bars * thickness / 2;
        for (std::size_t each = 0; each < plot.series.size(); ++each, x += thickness) {
            const double value = plot.series[each][group];
            marks += fmt::format(
                "<rect x='{:.1f}' y='{:.1f}' width='{:.1f}' height='{:.1f}' fill='{}'>"
                "<title>{:.2f}</title></rect>\n",
                x, bottom - value * scale, thickness - 1, value * scale, colour_of(each), value);
        }
    }
    return framed(plot, ticks, marks);
}

std::string_view colour_of(std::size_t series) {
    // The first eight are Okabe and Ito's, which colour-blind readers can tell apart.
    constexpr std::array colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00",
                                 "#56b4e9", "#000000", "#f0e442", "#999999"};
    return colours[series % colours.size()];
}

}  // namespace cairn::schedule
