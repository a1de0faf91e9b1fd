#import bevy_pbr::{
    forward_io::VertexOutput,
    mesh_view_bindings::{lights, view},
    shadows::fetch_directional_shadow,
}

@group(#{MATERIAL_BIND_GROUP}) @binding(0) var<uniform> tint: vec4<f32>;

const SUNLIGHT = vec3(0.82, 0.75, 0.62);
const SKYLIGHT = vec3(0.44, 0.5, 0.62);
const GROUND_LIGHT = vec3(0.26, 0.3, 0.33);
const CLOUD_SHADE = vec3(0.74, 0.8, 0.9);
const HAZE_PER_M = 0.00009;

@fragment
fn fragment(in: VertexOutput) -> @location(0) vec4<f32> {
    let normal = normalize(in.world_normal);
    let to_eye = view.world_position - in.world_position.xyz;
    var sun = max(dot(normal, lights.directional_lights[0].direction_to_light), 0.0);
#ifdef SHADOWED
    let view_z = (view.view_from_world * in.world_position).z;
    sun *= fetch_directional_shadow(0u, in.world_position, normal, view_z, in.position.xy);
#endif

#ifdef UNLIT
    return in.color;
#else ifdef GHOST
    // Denser at the edges, so that its outline reads against any background.
    let edge = 1.0 - abs(dot(normal, normalize(to_eye)));
    // The player's own ghost trails towards the camera, and must not hide the target.
    let clearance = smoothstep(2.5, 5.5, length(to_eye));
    return vec4(tint.rgb * (0.6 + 0.4 * sun), tint.a * (0.7 + 0.6 * edge) * clearance);
#else
#ifdef CLOUD
    let light = mix(CLOUD_SHADE, vec3(1.15), sun);
#else
    let light = mix(GROUND_LIGHT, SKYLIGHT, 0.5 + 0.5 * normal.y) + SUNLIGHT * sun;
#endif
    return vec4(mix(tint.rgb, in.color.rgb * light, exp(-HAZE_PER_M * length(to_eye))), 1.0);
#endif
}
