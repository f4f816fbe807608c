"""Rendered panels match the official images, at any size and in any batch."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import InputError, Problems, open_data
from harness.benchmarks.registry import find_renderer
from harness.core.layout import CONSTELLATIONS, make_iraven_x_layout
from harness.data.generator import generate
from harness.data.rendering import render_panels
from tests.helpers.official_data import extract_official_sample, requires_official_data
from tests.helpers.raven_files import FILE_NAMES

CENTER = CONSTELLATIONS["center"]


def make_entity(type_level, size_level=5, color=9, angle=3):
    return np.array([[[type_level, size_level, color, angle]]], np.int16)


def render_distinct(panels, layout, size):
    images, index = Problems(layout, panels, renderer=find_renderer(layout)).distinct_images(size)
    return images, np.hstack(index)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    return extract_official_sample("I-RAVEN", tmp_path_factory.mktemp("samples"))


@requires_official_data
@pytest.mark.parametrize("constellation", CONSTELLATIONS)
def test_images_match_the_official_images(samples, constellation):
    puzzles = open_data(samples).load(constellation)
    directory = samples / FILE_NAMES[constellation]
    official = np.array([np.load(*directory.glob(f"*_{k}_*.npz"))["image"] for k in puzzles.ids])
    for size in (160, 80, 32):
        downsampled = official.reshape(-1, 16, size, 160 // size, size, 160 // size).mean(
            axis=(3, 5)
        )
        assert np.abs(render_panels(puzzles.panels, puzzles.layout, size) - downsampled).mean() < 2


@given(st.integers(1, 5), st.integers(0, 5), st.integers(0, 7), st.integers(24, 300))
def test_black_shape_has_its_geometric_area_at_any_size(type_level, size_level, angle, size):
    side_count = [3, 4, 5, 6, 1000][type_level - 1]
    apothem = 80 * (0.4 + 0.1 * size_level) * np.cos(np.pi / side_count) + 1
    area = side_count * apothem**2 * np.tan(np.pi / side_count) / 160**2
    image = render_panels(make_entity(type_level, size_level, angle=angle), CENTER, size)
    assert 1 - image.mean() / 255 == pytest.approx(area, rel=0.06)


def test_color_sets_the_gray_level_and_angle_rotates_the_shape():
    fills = [render_panels(make_entity(5, color=color), CENTER, 40)[20, 20] for color in range(10)]
    assert fills == [255, 224, 196, 168, 140, 112, 84, 56, 28, 0]
    upright, quarter = (render_panels(make_entity(1, angle=angle), CENTER, 160) for angle in (3, 5))
    assert (upright[15, 80], upright[145, 80]) == (0, 255)
    assert np.abs(np.rot90(upright[1:, 1:]).astype(int) - quarter[1:, 1:]).max() <= 1


@given(st.sampled_from(list(CONSTELLATIONS)), st.integers(0, 99), st.sampled_from([1, 17, 130]))
def test_batches_and_distinct_panels_give_the_same_images(constellation, seed, size):
    puzzles = generate(constellation, 3, seed)
    images = render_panels(puzzles.panels, puzzles.layout, size)
    assert (images.shape, images.dtype) == ((3, 16, size, size), np.uint8)
    assert np.array_equal(images[2, 9], render_panels(puzzles.panels[2, 9], puzzles.layout, size))
    distinct, index = render_distinct(puzzles.panels, puzzles.layout, size)
    assert np.array_equal(distinct[index], images)


def test_distinct_index_reveals_no_more_than_the_images():
    panels = generate("center", 50).panels
    images, index = render_distinct(panels, CENTER, 40)
    assert len({image.tobytes() for image in images}) == len(images)
    assert list(dict.fromkeys(index.ravel())) == list(range(len(images)))


def test_zero_puzzles_give_empty_arrays():
    panels = np.empty((0, 16, *CENTER.panel_shape), np.int16)
    images, index = render_distinct(panels, CENTER, 8)
    assert (images.shape, index.shape) == ((0, 8, 8), (0, 16))


@pytest.mark.parametrize("method", [Problems.images, Problems.distinct_images])
def test_layout_without_a_renderer_and_size_0_are_rejected(method):
    panels = generate("center", 1).panels
    for layout, size, cause in (
        (make_iraven_x_layout(3, 1000), 80, "have no images"),
        (CENTER, 0, "at least 1"),
    ):
        with pytest.raises(InputError, match=cause):
            method(Problems(layout, panels, renderer=find_renderer(layout)), size)


def test_rendering_imports_neither_torch_nor_pandas():
    code = (
        "import sys, harness.data.rendering; sys.exit(bool({'torch', 'pandas'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
