// A late afternoon: the sky, its clouds and its light.

import {
  BackSide,
  Color,
  DirectionalLight,
  Fog,
  HemisphereLight,
  IcosahedronGeometry,
  Mesh,
  MeshLambertMaterial,
  type Scene,
  ShaderMaterial,
  SphereGeometry,
  Vector3,
} from "three";
import { Shape, scatter } from "./shape.ts";

const HAZE = new Color(0xd6e9f2);
const TO_SUN = new Vector3(-0.62, 0.56, 0.55).normalize();
/** Shadows are cast this far to each side of the player. */
const SHADOW_REACH_M = 55;
const SHADOW_PIXELS = 2048;

export class Sky {
  readonly #sun = new DirectionalLight(0xffeccb, 1.9);
  readonly #dome = dome();

  constructor(scene: Scene) {
    const { shadow } = this.#sun;
    this.#sun.castShadow = true;
    shadow.mapSize.setScalar(SHADOW_PIXELS);
    shadow.normalBias = 0.12;
    shadow.radius = 2;
    const reach = SHADOW_REACH_M;
    Object.assign(shadow.camera, { left: -reach, right: reach, top: reach, bottom: -reach, near: 1, far: 400 });
    scene.fog = new Fog(HAZE, 300, 7000);
    scene.add(this.#dome, clouds(), this.#sun, this.#sun.target, new HemisphereLight(0xdbeaff, 0xd0c8b8, 2.05));
  }

  follow(focus: Vector3, eye: Vector3): void {
    this.#dome.position.copy(eye);
    // In whole pixels of the shadow map, or its edges would crawl.
    const { position, target, shadow } = this.#sun;
    const [pixelM, frame] = [(2 * SHADOW_REACH_M) / SHADOW_PIXELS, shadow.camera.quaternion];
    target.position.copy(focus).applyQuaternion(frame.clone().invert());
    target.position.divideScalar(pixelM).round().multiplyScalar(pixelM).applyQuaternion(frame);
    position.copy(target.position).addScaledVector(TO_SUN, 200);
  }
}

function dome(): Mesh {
  const material = new ShaderMaterial({
    side: BackSide,
    depthWrite: false,
    uniforms: { haze: { value: HAZE }, zenith: { value: new Color(0x1c78d8) }, toSun: { value: TO_SUN } },
    vertexShader: `
      varying vec3 ray;
      void main() {
        ray = position;
        gl_Position = projectionMatrix * modelViewMatrix * vec4(position, 1.0);
      }`,
    fragmentShader: `
      uniform vec3 haze, zenith, toSun;
      varying vec3 ray;
      void main() {
        vec3 way = normalize(ray);
        float near = max(dot(way, toSun), 0.0);
        vec3 glow = vec3(1.0, 0.8, 0.5) * (0.3 * pow(near, 16.0) + smoothstep(0.9985, 0.9992, near));
        gl_FragColor = vec4(mix(zenith, haze, exp(-6.0 * max(way.y, 0.0))) + glow, 1.0);
        #include <colorspace_fragment>
      }`,
  });
  const mesh = new Mesh(new SphereGeometry(100, 24, 12), material);
  mesh.renderOrder = -2;
  return mesh;
}

/** Above and below the tanker's height, so that they pass by and hide nothing. */
function clouds(): Mesh {
  const shape = new Shape();
  for (let cloud = 0; cloud < 60; cloud++) {
    const [angleRad, rangeM] = [cloud * 2.4, 700 + 2900 * (cloud / 60) ** 1.6];
    const isLow = cloud % 3 === 0;
    const [heightM, sizeM] = isLow ? [70, 12 + rangeM / 200] : [260 + 200 * scatter(cloud), 20 + rangeM / 70];
    for (let puff = -2; puff <= 2; puff++) {
      const radiusM = sizeM * (1 - 0.22 * Math.abs(puff)) * (0.8 + 0.4 * scatter(cloud + puff / 7));
      const [alongM, acrossM] = [puff * sizeM * 0.85, sizeM * (scatter(cloud * 3 + puff) - 0.5)];
      const [cosine, sine] = [Math.cos(angleRad), Math.sin(angleRad)];
      shape.add(new IcosahedronGeometry(radiusM, 1).scale(1, 0.62, 1), 0xffffff, [
        (rangeM + acrossM) * cosine - alongM * sine,
        heightM + 0.4 * radiusM,
        (rangeM + acrossM) * sine + alongM * cosine,
      ]);
    }
  }
  return new Mesh(
    shape.geometry(),
    new MeshLambertMaterial({ color: 0x858585, emissive: 0xd2dae8, flatShading: true }),
  );
}
