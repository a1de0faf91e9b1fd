# Flies the ufo at 200 m/s once /measure/flying is set: 17 degrees of bank each way in 12 s, which turns it at 5 g,
# and 9 degrees of pitch in 17 s.
var started_s = nil;
var timer = maketimer(0, func {
    if (!getprop("/measure/flying")) return;
    var now_s = getprop("/sim/time/elapsed-sec");
    if (started_s == nil) started_s = now_s;
    var turns = 2 * math.pi * (now_s - started_s);
    setprop("/engines/engine/speed-max-mps", 200);
    setprop("/controls/engines/engine/throttle", 1);
    setprop("/controls/flight/aileron", 0.19 * math.sin(turns / 12));
    setprop("/controls/flight/elevator", -0.1 * math.sin(turns / 17));
});
timer.start();
