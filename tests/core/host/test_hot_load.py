from dsh_companion.core.host import install


def test_a_bridge_loaded_into_a_running_dsh_can_save_the_default_model(home, start_dsh):
    dsh = start_dsh()
    bridge, catalog = install.connect(home).bridge_for(), dsh.call("session/modelCatalog")
    other = next(model["id"] for model in catalog["groups"][0]["models"] if model["id"] != catalog["default"]["model"])
    bridge.call("defaultModel", selection={"provider": catalog["groups"][0]["id"], "model": other})
    assert dsh.call("session/modelCatalog")["default"]["model"] == other
