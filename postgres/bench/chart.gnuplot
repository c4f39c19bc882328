# Draws the rows of `data`, each a name, a median and two quartiles, as SVG on standard output.
set datafile separator "|"
stats data using 4 nooutput
set terminal svg size 720, 70 + 24 * STATS_records font "sans-serif,13" background "white" noenhanced
set title heading
set xrange [0 : 1.1 * STATS_max]
set yrange [STATS_records - 0.4 : -0.6]
set border 0
set ytics scale 0
unset xtics
unset key
colour(name) = strstrt(name, "TIMING OFF") ? 0xc4c4c4 : strstrt(name, "stock") ? 0xd98c3f : 0x3b7dbf
plot data using ($2 / 2):0:($2 / 2):(0.38):(colour(strcol(1))):ytic(1) with boxxyerror fill solid linecolor rgb variable notitle, \
     data using 3:0:($4 - $3):(0) with vectors nohead linecolor "black" notitle, \
     data using 4:0:(sprintf("%.2f", $2)) with labels left offset 0.5, 0 notitle
