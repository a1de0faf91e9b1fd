//! The one material: a mesh's own colours, under sun, sky and haze.
//!
//! It costs a fraction of Bevy's standard material, which matters most to a software renderer.

use bevy::asset::{AssetPath, embedded_asset, embedded_path};
use bevy::mesh::MeshVertexBufferLayoutRef;
use bevy::pbr::{MaterialPipeline, MaterialPipelineKey};
use bevy::prelude::*;
use bevy::render::render_resource::{AsBindGroup, RenderPipelineDescriptor, SpecializedMeshPipelineError};
use bevy::shader::ShaderRef;

use super::Graphics;
use super::palette::{GHOST, HAZE};

/// About 1% further away, so that a ghost is hidden by a figure that is in the right place.
const GHOST_DEPTH_BIAS: i32 = -80_000;

#[derive(Asset, TypePath, AsBindGroup, Clone)]
#[bind_group_data(Shading)]
pub struct Paint {
    /// The colour of the haze, or of a ghost.
    #[uniform(0)]
    tint: LinearRgba,
    shading: Shading,
}

/// The shader's variants. Each is defined there by its name in capitals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shading {
    Sunlit,
    Shadowed,
    Cloud,
    Unlit,
    Ghost,
}

impl From<&Paint> for Shading {
    fn from(paint: &Paint) -> Self {
        paint.shading
    }
}

impl Material for Paint {
    fn fragment_shader() -> ShaderRef {
        AssetPath::from_path_buf(embedded_path!("paint.wgsl")).with_source("embedded").into()
    }

    fn alpha_mode(&self) -> AlphaMode {
        if self.shading == Shading::Ghost { AlphaMode::Blend } else { AlphaMode::Opaque }
    }

    fn specialize(
        _: &MaterialPipeline,
        pipeline: &mut RenderPipelineDescriptor,
        _: &MeshVertexBufferLayoutRef,
        key: MaterialPipelineKey<Self>,
    ) -> Result<(), SpecializedMeshPipelineError> {
        if let Some(fragment) = &mut pipeline.fragment {
            fragment.shader_defs.push(format!("{:?}", key.bind_group_data).to_uppercase().into());
        }
        match (key.bind_group_data, &mut pipeline.depth_stencil) {
            (Shading::Unlit, _) => pipeline.primitive.cull_mode = None,
            (Shading::Ghost, Some(depth)) => depth.bias.constant = GHOST_DEPTH_BIAS,
            _ => {}
        }
        Ok(())
    }
}

#[derive(Resource)]
pub struct Paints {
    pub solid: MeshMaterial3d<Paint>,
    /// For what is too far away to have shadows.
    pub distant: MeshMaterial3d<Paint>,
    pub cloud: MeshMaterial3d<Paint>,
    /// For the sky and for flames.
    pub unlit: MeshMaterial3d<Paint>,
    pub ghost: MeshMaterial3d<Paint>,
}

pub fn plugin(app: &mut App) {
    embedded_asset!(app, "paint.wgsl");
    let world = app.add_plugins(MaterialPlugin::<Paint>::default()).world_mut();
    let solid = if world.resource::<Graphics>().plain { Shading::Sunlit } else { Shading::Shadowed };
    let mut mix =
        |shading, tint: Color| MeshMaterial3d(world.add_asset(Paint { tint: tint.into(), shading }));
    let paints = Paints {
        solid: mix(solid, HAZE),
        distant: mix(Shading::Sunlit, HAZE),
        cloud: mix(Shading::Cloud, HAZE),
        unlit: mix(Shading::Unlit, HAZE),
        ghost: mix(Shading::Ghost, GHOST),
    };
    world.insert_resource(paints);
}
